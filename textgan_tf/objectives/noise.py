"""The random numbers of a step, as a pure function of the seed, the stage and the step.

`keras.random` and `keras.layers.Dropout` differ between backends, and carry state that a resumed
run would need. Hashing a counter has neither fault.
"""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.networks.priors import to_normal


@dataclass(frozen=True)
class Noise:
    """Each `purpose` has numbers of its own. A result has as many rows as `like`."""

    seed: int
    stage: str
    step: Tensor
    training: bool = True  # if not, dropout does nothing

    def uniform(self, purpose: str, like: Tensor, *shape: int) -> Tensor:
        """(batch, *shape), between 0 and 1."""
        key = np.uint32(zlib.crc32(f"{self.seed} {self.stage} {purpose}".encode())).astype("i4")
        counter = ops.arange(ops.shape(like)[0] * math.prod(shape), dtype="int32")
        bits = _hash(_hash(counter) + _hash(ops.cast(self.step, "int32") * 40503 + key))
        uniform = (ops.cast(_shift_right(bits, 9), "float32") + 0.5) / 2**23
        return ops.reshape(uniform, (-1, *shape))

    def normal(self, purpose: str, like: Tensor) -> Tensor:
        """Standard normal, in the shape of `like`."""
        return to_normal(self.uniform(purpose, like, *like.shape[1:]))

    def dropout(self, purpose: str, tensor: Tensor, rate: float) -> Tensor:
        """As `keras.layers.Dropout`, with one mask for all the time steps of a sentence."""
        if not rate or not self.training:
            return tensor
        shape = (*[1] * (len(tensor.shape) - 2), tensor.shape[-1])
        mask = ops.cast(self.uniform(purpose, tensor, *shape) >= rate, "float32") / (1 - rate)
        return tensor * ops.cast(mask, tensor.dtype)

    def drop_words(self, purpose: str, vectors: Tensor, rate: float) -> Tensor:
        """Zero whole vectors of (batch, time, embedding), and leave the others as they are."""
        if not rate or not self.training:
            return vectors
        is_kept = self.uniform(purpose, vectors, vectors.shape[1], 1) >= rate
        return vectors * ops.cast(is_kept, vectors.dtype)


def _hash(bits: Tensor) -> Tensor:
    """MurmurHash3's finalizer, on int32 that wraps around."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ _shift_right(bits, shift)) * (factor - 2**32)
    return bits ^ _shift_right(bits, 16)


def _shift_right(bits: Tensor, count: int) -> Tensor:
    return ops.right_shift(bits, count) & (2 ** (32 - count) - 1)
