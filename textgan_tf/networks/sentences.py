"""Batches of sentences as tensors: token ids, soft tokens, or word vectors."""

from typing import NamedTuple

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data import PAD

MASK_VALUE = -1e4  # a score that no maximum or softmax picks, and that is finite in every precision
TOKENS_PER_BLOCK = 128  # packed tokens are rounded up to this, so that few shapes occur


class SoftSentences(NamedTuple):
    """Each position is a mixture of some candidate words, or of all words if `ids` is None."""

    ids: Tensor | None  # (batch, time, candidates)
    probabilities: Tensor  # (batch, time, candidates or vocabulary)
    lengths: Tensor  # (batch,), the end token included

    @property
    def tokens(self) -> Tensor:
        """(batch, time): the likeliest word at each position."""
        best = ops.argmax(self.probabilities, axis=2)
        if self.ids is None:
            return best
        return ops.take_along_axis(self.ids, best[..., None], axis=2)[..., 0]

    def likeliest(self) -> tuple[Tensor, Tensor]:
        """The ids and probabilities of a few words at each position."""
        if self.ids is not None:
            return self.ids, self.probabilities
        probabilities, ids = ops.top_k(self.probabilities, min(8, self.probabilities.shape[2]))
        return ids, probabilities

    def embed(self, table: Tensor) -> Tensor:
        """(batch, time, embedding): each position's mean row of `table`."""
        if self.ids is None:
            return ops.matmul(self.probabilities, table)
        return mix(self.probabilities, take_rows(table, self.ids))


class Embedded(NamedTuple):
    vectors: Tensor  # (batch, time, embedding)
    lengths: Tensor  # (batch,)


Sentences = Tensor | SoftSentences | Embedded  # a tensor holds (batch, time) token ids


def mix(probabilities: Tensor, vectors: Tensor) -> Tensor:
    """(..., count) and (..., count, size) to (..., size)."""
    return ops.squeeze(ops.matmul(ops.expand_dims(probabilities, -2), vectors), -2)


def take_rows(table: Tensor, ids: Tensor) -> Tensor:
    return ops.take(table, ids, axis=0)


def take_times(tensor: Tensor, times: Tensor) -> Tensor:
    """(batch, count, ...): each row of (batch, time, ...) at its own (batch, count) `times`."""
    time = ops.shape(tensor)[1]
    first = ops.arange(ops.shape(times)[0], dtype="int32")[:, None] * time
    return take_rows(flatten_time(tensor), first + times)


def lengths_of(tokens: Tensor) -> Tensor:
    """How many tokens each row has, its end token included."""
    return ops.sum(ops.cast(ops.not_equal(tokens, PAD), "int32"), axis=1)


def sequence_mask(lengths: Tensor, time: int) -> Tensor:
    """(batch, time): true before each row's length."""
    return ops.arange(time, dtype="int32") < lengths[:, None]


def flatten_time(tensor: Tensor) -> Tensor:
    """(batch, time, ...) to (batch * time, ...)."""
    return ops.reshape(tensor, (-1, *tensor.shape[2:]))
