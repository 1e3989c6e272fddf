"""Pieces that several networks use."""

import zlib
from typing import Any

import keras
import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config import Config
from textgan_tf.data import PAD

NEVER = -1e4  # a score that no maximum or softmax picks, and that is finite in every precision
TOKENS_PER_BLOCK = 128


class Network(keras.Model):
    """Holds float32 weights, and multiplies in the precision that the config asks for.

    Initial weights depend only on the seed and the network's name: not on the backend, nor on
    which other networks a recipe has.
    """

    def __init__(self, config: Config, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.precision: str = config.precision
        if self.precision == "auto":
            self.precision = "bfloat16" if backend.gains_from_bfloat16() else "float32"
        self._rng = np.random.default_rng([config.seed, zlib.crc32(name.encode())])
        self.built = True

    def weight(self, name: str, value: np.ndarray, trainable: bool = True) -> keras.Variable:
        def initializer(shape: Any, dtype: Any = None) -> Tensor:
            return ops.convert_to_tensor(value.astype(np.float32))

        return self.add_weight(value.shape, initializer, name=name, trainable=trainable)

    def matrix(self, name: str, rows: int, columns: int, fan_in: int = 0) -> keras.Variable:
        values = self._rng.standard_normal((rows, columns), np.float32)
        return self.weight(name, values / np.sqrt(fan_in or rows))

    def affine(self, name: str, inputs: int, outputs: int) -> "Affine":
        kernel = self.matrix(f"{name}_kernel", inputs, outputs)
        return Affine(kernel, self.weight(f"{name}_bias", np.zeros(outputs)), self.precision)

    def low(self, tensor: Tensor) -> Tensor:
        return ops.cast(tensor, self.precision)


class Affine:
    """x @ kernel + bias, with a float32 result."""

    def __init__(self, kernel: keras.Variable, bias: keras.Variable, precision: str) -> None:
        self.kernel, self.bias, self.precision = kernel, bias, precision

    def __call__(self, inputs: Tensor) -> Tensor:
        low_inputs, kernel = ops.cast(inputs, self.precision), ops.cast(self.kernel, self.precision)
        return ops.cast(ops.matmul(low_inputs, kernel), "float32") + self.bias


def lstm_gates(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """The LSTM's new output and memory, from the four gates' pre-activations."""
    write, keep, candidate, read = ops.split(ops.cast(gates, "float32"), 4, axis=1)
    memory = ops.sigmoid(keep + 1) * memory + ops.sigmoid(write) * ops.tanh(candidate)
    return ops.cast(ops.sigmoid(read) * ops.tanh(memory), gates.dtype), memory


def look_up(table: Tensor, ids: Tensor) -> Tensor:
    return ops.take(table, ids, axis=0)


def lengths_of(tokens: Tensor) -> Tensor:
    """How many tokens each row has, its end token included."""
    return ops.sum(ops.cast(ops.not_equal(tokens, PAD), "int32"), axis=1)


def within(lengths: Tensor, width: int) -> Tensor:
    """A (batch, width) mask of the positions before each row's length."""
    return ops.arange(width, dtype="int32") < lengths[:, None]


def flatten_time(tensor: Tensor) -> Tensor:
    return ops.reshape(tensor, (-1, *tensor.shape[2:]))
