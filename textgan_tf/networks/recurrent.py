"""The LSTM layer."""

from typing import Any

import keras
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree


class PackedLSTM(keras.layers.Layer):
    """Equals `keras.layers.LSTM` with a constant forget bias of 1, and is faster on a CPU.

    It takes one matrix product a step, and drops each row from the batch as its sentence ends.
    """

    def __init__(self, units: int, name: str) -> None:
        super().__init__(name=name, dtype="float32", autocast=False)
        self.units = units

    def build(self, vectors_shape: Any) -> None:
        shape = (vectors_shape[-1] + self.units, 4 * self.units)
        self.kernel = self.add_weight(shape, "zeros", name="kernel")

    def compute_output_shape(self, vectors_shape: Any) -> Any:
        return (*vectors_shape[:-1], self.units)

    def call(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """(batch, time, units): the output after each vector, in the vectors' precision."""
        kernel = ops.cast(self.kernel, vectors.dtype)

        def step(state: Tree, given: Tensor) -> tuple[Tree, Tensor]:
            hidden, cell = state
            state = lstm_update(ops.matmul(ops.concatenate([given, hidden], 1), kernel), cell)
            return state, state[0]

        zeros = ops.zeros((ops.shape(vectors)[0], self.units), "float32")
        return backend.scan(step, (ops.cast(zeros, vectors.dtype), zeros), vectors, lengths)


def lstm_update(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new hidden state and float32 cell, from the (batch, 4 * units) pre-activations."""
    write, forget, candidate, read = ops.split(ops.cast(gates, "float32"), 4, axis=1)
    cell = ops.sigmoid(forget + 1) * cell + ops.sigmoid(write) * ops.tanh(candidate)
    return ops.cast(ops.sigmoid(read) * ops.tanh(cell), gates.dtype), cell
