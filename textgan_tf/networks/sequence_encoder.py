"""The encoder of a sequence-to-sequence model."""

from collections.abc import Callable
from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.networks.base import Network
from textgan_tf.networks.features import SentenceCNN, SentenceRNN
from textgan_tf.networks.recurrent import PackedLSTM
from textgan_tf.networks.sentences import Embedded, sequence_mask


class SequenceEncoder(Network):
    """Reads (batch, time) token ids with an LSTM in both directions, or a CNN with positions.

    For attention it gives (batch, time, `size` + 1): a state for each token, and a last column
    that marks the tokens. Without, it gives the (batch, `size`) mean of the states.

    Args:
        vocab_size, sequence_length: Of the input.
        embedding_size: Of a word vector.
        hidden_size: About the `size` of a state.
        kind: "rnn" or "cnn".
        attention: Whether an `AttentionDecoder` will read the result.
        **options: See `Network`.
    """

    def __init__(
        self,
        vocab_size: int,
        sequence_length: int,
        embedding_size: int = 128,
        hidden_size: int = 256,
        kind: str = "rnn",
        attention: bool = True,
        name: str = "reader",
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        self.attention, sizes = attention, (vocab_size, embedding_size)
        if kind == "cnn":
            self.features = SentenceCNN(*sizes, hidden_size // 3 + 1, name="encoder", **options)
            self.positions = self.word_table("positions", sequence_length, sizes[1], sizes[1])
            self.size = self.features.size
        else:
            half = (hidden_size + 1) // 2
            self.features = SentenceRNN(*sizes, half, name="encoder", **options)
            self.backward = self.initialized(PackedLSTM(half, "backward"), (None, None, sizes[1]))
            self.size = 2 * half

    def call(self, tokens: Tensor) -> Tensor:
        return self.encode(tokens, lambda name, tensor: tensor)

    def encode(self, tokens: Tensor, dropout: Callable[[str, Tensor], Tensor]) -> Tensor:
        """As calling it, with `dropout(name, tensor)` on the word vectors and on the states."""
        vectors, lengths = self.features.embed(tokens)
        vectors = dropout("input vectors", self.cast(vectors))
        if isinstance(self.features, SentenceCNN):
            vectors += self.cast(self.positions.embeddings)
            states = self.features.states(Embedded(vectors, lengths))
        else:
            states = self._both_ways(vectors, lengths)
        mask = self.cast(sequence_mask(lengths, tokens.shape[1])[:, :, None])
        encoded = ops.concatenate([dropout("input states", states) * mask, mask], 2)
        return encoded if self.attention else mean_state(encoded)

    def _both_ways(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        times = ops.arange(vectors.shape[1], dtype="int32")
        flip = self.cast(ops.equal((lengths[:, None] - 1 - times)[:, :, None], times))  # (b, t, t)
        backward = self.backward(ops.matmul(flip, vectors), lengths)
        forward = self.features.states(Embedded(vectors, lengths))
        return ops.concatenate([forward, ops.matmul(flip, backward)], 2)


def states_and_mask(encoded: Tensor) -> tuple[Tensor, Tensor]:
    states, mask = ops.split(encoded, [encoded.shape[2] - 1], axis=2)
    return states, mask[:, :, 0] > 0


def mean_state(encoded: Tensor) -> Tensor:
    states, mask = states_and_mask(encoded)
    sums = ops.matmul(ops.cast(mask[:, None], states.dtype), states)
    count = ops.sum(ops.cast(mask, "float32"), axis=1, keepdims=True)
    return ops.cast(ops.squeeze(sums, 1), "float32") / ops.maximum(count, 1)
