"""The encoder of a sequence-to-sequence model."""

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.encoders import SentenceCNN, SentenceRNN, lstm_states
from textgan_tf.networks.parts import Network, lengths_of, look_up, within
from textgan_tf.settings import Seq2SeqConfig


class Reader(Network):
    """Gives attention a state for each input token, and a plain generator their mean.

    With attention a code is (input time, `size` + 1), and its last column marks the tokens.
    """

    def __init__(self, config: Seq2SeqConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, "reader")
        embedding, self.attention = config.embedding_size, config.attention
        if config.encoder == "cnn":
            self.features = SentenceCNN(config, vocabulary, config.hidden_size // 3 + 1)
            self.places = self.matrix("places", vocabulary.width, embedding, fan_in=embedding)
            self.size = self.features.size
        else:
            half = (config.hidden_size + 1) // 2
            self.features = SentenceRNN(config, vocabulary, half)
            self.backward = self.matrix("backward", embedding + half, 4 * half)
            self.size = 2 * half

    def call(self, tokens: Tensor) -> Tensor:
        return self.read(tokens)

    def read(self, tokens: Tensor, vector_mask: Tensor = 1.0, state_mask: Tensor = 1.0) -> Tensor:
        lengths = lengths_of(tokens)
        vectors = self.low(look_up(self.features.table, tokens)) * self.low(vector_mask)
        if isinstance(self.features, SentenceCNN):
            states = self.features.states(vectors + self.low(self.places), lengths)
        else:
            states = self._both_ways(vectors, lengths)
        present = self.low(within(lengths, tokens.shape[1])[:, :, None])
        codes = ops.concatenate([states * (present * self.low(state_mask)), present], 2)
        return codes if self.attention else mean_state(codes)

    def _both_ways(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        width = vectors.shape[1]
        mirrored = lengths[:, None] - 1 - ops.arange(width, dtype="int32")
        flip = self.low(ops.equal(mirrored[:, :, None], ops.arange(width, dtype="int32")))
        backward = lstm_states(self.low(self.backward), ops.matmul(flip, vectors), lengths)
        forward = self.features.states(vectors, lengths)
        return ops.concatenate([forward, ops.matmul(flip, backward)], 2)


def states_and_mask(codes: Tensor) -> tuple[Tensor, Tensor]:
    states, present = ops.split(codes, [codes.shape[2] - 1], axis=2)
    return states, present[:, :, 0] > 0


def mean_state(codes: Tensor) -> Tensor:
    states, present = states_and_mask(codes)
    sums = ops.matmul(ops.cast(present[:, None], states.dtype), states)
    count = ops.sum(ops.cast(present, "float32"), axis=1, keepdims=True)
    return ops.cast(ops.squeeze(sums, 1), "float32") / ops.maximum(count, 1)
