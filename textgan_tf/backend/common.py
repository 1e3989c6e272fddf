"""What both backends share."""

from keras import ops
from numpy._core._multiarray_umath import __cpu_features__

from textgan_tf.backend import Tensor


class AllRows:
    """The rows to compute when shapes must be static: all of them.

    Callers mask the rows they did not ask for, so that a backend may keep or skip them.
    """

    def take(self, full: Tensor) -> Tensor:
        return full

    def restore(self, taken: Tensor, fill: float = 0) -> Tensor:
        return taken

    def then(self, fewer: "AllRows") -> "AllRows":
        """The rows that `fewer` picks among these."""
        return self


def padded_in_front(tensor: Tensor, axis: int, size: int) -> Tensor:
    missing = [(size - n if place == axis else 0, 0) for place, n in enumerate(tensor.shape)]
    return ops.pad(tensor, missing)


def cpu_has_bfloat16() -> bool:
    return bool(__cpu_features__.get("AVX512BF16"))
