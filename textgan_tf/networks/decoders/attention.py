"""A decoder that looks back at its input while it writes (Bahdanau et al. 2015)."""

from typing import Any, NamedTuple

import keras
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.networks.decoders.base import State
from textgan_tf.networks.decoders.lstm import LSTMDecoder
from textgan_tf.networks.sentences import MASK_VALUE, flatten_time, sequence_mask, take_rows
from textgan_tf.networks.sequence_encoder import mean_state, states_and_mask

PAIRS_PER_BLOCK = 1024


class Source(NamedTuple):
    keys: Tensor  # (batch, input time, attention size)
    states: Tensor  # (batch, input time, latent_size)
    mask: Tensor  # (batch, input time)


class AttentionDecoder(LSTMDecoder):
    """Its z is a `SequenceEncoder`'s: a state for each input token. Their mean starts the LSTM.

    The context vector joins the LSTM's output but is not fed back, so training attends at all
    steps at once. It takes the arguments of `LSTMDecoder`.
    """

    def __init__(
        self, vocab_size: int, sequence_length: int, latent_size: int, **options: Any
    ) -> None:
        super().__init__(vocab_size, sequence_length, latent_size, **options)
        hidden, size = self.hidden_size, self.hidden_size // 3 + 1
        self.lstm_size = hidden + self.embedding_size * (self.coverage is not None)
        self.keys = self.dense("keys", latent_size, size)
        self.query = self.dense("query", self.lstm_size, size, use_bias=False)
        self.energy = self.dense("energy", size, 1, use_bias=False)
        self.blend = self.dense("blend", self.lstm_size + latent_size, hidden)
        self.blend_projection = self.dense(
            "blend_projection", hidden, self.embedding_size, use_bias=False
        )

    def _projections(self) -> list[keras.layers.Dense]:
        return [*super()._projections(), self.blend_projection]

    def initial_state(self, z: Tensor) -> State:
        carry, context = super().initial_state(mean_state(z))
        return State(carry, (*context, self._source(z)))

    def output(self, state: State) -> Tensor:
        own, source = ops.expand_dims(super().output(state), 1), state.context[1]
        return flatten_time(self._attend(own, source, source.mask[:, None])[0])

    def project(self, outputs: Tensor) -> Tensor:
        own = ops.split(outputs, [self.lstm_size], axis=-1)[0]
        blended = self.cast(ops.tanh(self.affine(self.blend, outputs)))
        return super().project(ops.concatenate([own, blended], -1))

    def teacher_force(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self.outputs_and_attention(z, vectors, lengths)[0]

    def outputs_and_attention(
        self, z: Tensor, vectors: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`teacher_force`, and the (batch, time, input time) attention weights."""
        own, source = super().teacher_force(mean_state(z), vectors, lengths), self._source(z)
        wanted = sequence_mask(lengths, own.shape[1])[:, :, None] & source.mask[:, None]
        return self._attend(own, source, wanted)

    def _source(self, z: Tensor) -> Source:
        states, mask = states_and_mask(z)
        return Source(self.affine(self.keys, states), self.cast(states), mask)

    def _attend(self, own: Tensor, source: Source, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """Equals `keras.layers.AdditiveAttention`, but scores only the `wanted` pairs of tokens."""
        _, outputs, inputs = wanted.shape
        queries = ops.cast(ops.matmul(own, self.cast(self.query.kernel)), "float32")
        rows = backend.rows(ops.reshape(wanted, (-1,)), PAIRS_PER_BLOCK)
        pairs = rows.take(ops.arange(ops.size(wanted), dtype="int32"))
        key_rows = pairs // (outputs * inputs) * inputs + pairs % inputs
        keys = take_rows(flatten_time(source.keys), key_rows)  # (pairs, attention size)
        energies = self.energy(ops.tanh(take_rows(flatten_time(queries), pairs // inputs) + keys))
        scores = ops.reshape(rows.restore(energies), (-1, outputs, inputs))
        weights = ops.softmax(ops.where(wanted, scores, MASK_VALUE))
        return ops.concatenate([own, ops.matmul(self.cast(weights), source.states)], 2), weights
