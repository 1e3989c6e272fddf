"""TextGAN's generator, which the other models share."""

from typing import Any, NamedTuple, Self

import keras
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.networks.decoders.base import State
from textgan_tf.networks.decoders.tied import TiedDecoder
from textgan_tf.networks.recurrent import PackedLSTM, lstm_update


class Carry(NamedTuple):
    hidden: Tensor
    cell: Tensor
    coverage: Tree  # the sum of the vectors of the words so far, or ()


class Kernels(NamedTuple):
    """In the decoder's precision."""

    recurrent: Tensor
    projection: Tensor


class LSTMDecoder(TiedDecoder):
    """h1 = tanh(Cz); z enters all four gates at every step; the output is tied to the word vectors.

    Args:
        vocab_size, sequence_length, latent_size, embedding_size, hidden_size: See `Decoder`.
        coverage: Under argmax an LSTM falls into loops. This lets the words already written count
            against themselves, to a degree that is learned. The paper has no such term.
        **options: See `Network`.
    """

    _kernels: Any = None

    def __init__(
        self,
        vocab_size: int,
        sequence_length: int,
        latent_size: int = 1,
        embedding_size: int = 128,
        hidden_size: int = 256,
        coverage: bool = True,
        **options: Any,
    ) -> None:
        sizes = (latent_size, embedding_size, hidden_size)
        super().__init__(vocab_size, sequence_length, *sizes, **options)
        self.first_hidden = self.dense("first_hidden", latent_size, hidden_size)
        self.latent_gates = self.dense("latent_gates", latent_size, 4 * hidden_size)
        self.lstm = self.initialized(PackedLSTM(hidden_size, "lstm"), (None, None, embedding_size))
        self.projection = self.dense("projection", hidden_size, embedding_size, use_bias=False)
        self.coverage = None
        if coverage:
            start = {"use_bias": False, "kernel_initializer": keras.initializers.Identity(-0.5)}
            self.coverage = keras.layers.Dense(
                embedding_size, name="coverage", dtype="float32", **start
            )
            self.coverage.build((None, embedding_size))

    def prepared(self, known_only: bool = False) -> Self:
        view = super().prepared(known_only)
        view.__dict__["_kernels"] = self.kernels()
        return view

    def kernels(self) -> Kernels:
        if self._kernels is not None:
            return self._kernels
        projection = ops.concatenate([layer.kernel for layer in self._projections()])
        return Kernels(self.cast(self.lstm.kernel), self.cast(projection))

    def _projections(self) -> list[keras.layers.Dense]:
        """The layers that `project` applies as one, each to its part of the output."""
        return [self.projection] if self.coverage is None else [self.projection, self.coverage]

    def initial_state(self, z: Tensor) -> State:
        hidden, coverage = ops.tanh(self.affine(self.first_hidden, z)), ()
        if self.coverage is not None:
            coverage = ops.zeros((ops.shape(z)[0], self.embedding_size), "float32")
        latent_gates = self.cast(self.affine(self.latent_gates, z))  # once, not at every step
        return State(Carry(self.cast(hidden), ops.zeros_like(hidden), coverage), (latent_gates,))

    def step(self, state: State, vectors: Tensor) -> State:
        hidden, cell, coverage = state.carry
        inputs = ops.concatenate([self.cast(vectors), hidden], 1)
        gates = ops.matmul(inputs, self.kernels().recurrent) + state.context[0]
        coverage = tree.map_structure(lambda sums: sums + ops.cast(vectors, "float32"), coverage)
        return state._replace(carry=Carry(*lstm_update(gates, cell), coverage))

    def output(self, state: State) -> Tensor:
        hidden, _, coverage = state.carry
        return (
            hidden if self.coverage is None else ops.concatenate([hidden, self.cast(coverage)], 1)
        )

    def project(self, outputs: Tensor) -> Tensor:
        return ops.matmul(outputs, self.kernels().projection)

    def teacher_force(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        # The LSTM's own methods: a subclass adds its attention afterwards, for all steps at once.
        def step(state: State, given: Tensor) -> tuple[State, Tensor]:
            return self.step(state, given), LSTMDecoder.output(self, state)

        return backend.scan(step, LSTMDecoder.initial_state(self, z), self.cast(vectors), lengths)
