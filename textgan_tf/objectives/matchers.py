"""The generator's losses, with the moving statistics that some of them keep."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.options import checked
from textgan_tf.errors import UserError
from textgan_tf.losses import matching
from textgan_tf.networks.base import Network

BANDWIDTH_RATIOS = np.array([0.5, 0.75, 1.0, 1.25, 1.5], np.float32)  # 10 to 30 around 20
NARROWEST = 0.1  # when all the sentences are the same, their distance is 0
Witness = Callable[[Tensor], Tensor]


class Matcher(Network):
    """A distance between real and generated features. A subclass writes `distance`.

    Args:
        size: How many features there are.
        combinations: Of labels. All the sentences of a step have the same one.
        window: The batches that moving statistics remember.
        bandwidth: The middle kernel's, for MMD; the running median distance unless given.
        ridge: Added to the diagonal of covariances.
    """

    before_tanh = False  # whether it takes the features before their activation

    def __init__(
        self,
        size: int,
        combinations: int = 1,
        window: int = 20,
        bandwidth: float | None = None,
        ridge: float = 0.1,
    ) -> None:
        super().__init__("matcher", "float32")
        self.window, self.bandwidth, self.ridge = window, bandwidth, ridge

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        """A scalar, from two (batch, size) tensors.

        `remember` is true on the generator's steps, which are those that move the statistics.
        """
        raise NotImplementedError

    def witness(self, real: Tensor, fake: Tensor) -> Witness:
        """A function from (points, size) to (points,) that is high where `fake` has too few.

        Only a generator that samples its words needs it.
        """
        raise UserError(f"a pretrained --generator needs a {type(self).__name__}.witness method")

    def call(self, real: Tensor, fake: Tensor) -> Tensor:
        return self.distance(real, fake, ops.zeros((), "int32"), remember=False)


class NoMatcher(Matcher):
    """Always 0, to show what the game's other terms do without one."""

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        return ops.zeros(())

    def witness(self, real: Tensor, fake: Tensor) -> Witness:
        return lambda points: 0 * points[:, 0]


class MeanMatcher(Matcher):
    """The squared distance between the means."""

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        return matching.mean_matching(real, fake)

    def witness(self, real: Tensor, fake: Tensor) -> Witness:
        gap = ops.mean(real, axis=0) - ops.mean(fake, axis=0)
        return lambda points: ops.sum(points * gap, axis=1)


class KernelMatcher(Matcher):
    """Squared MMD under five Gaussian kernels (equation 4)."""

    def __init__(self, size: int, combinations: int = 1, **options: Any) -> None:
        super().__init__(size, combinations, **options)
        self.median = self.weight("median", np.zeros(()), trainable=False)

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        middle = self.bandwidth
        if middle is None:
            now = ops.maximum(matching.median_distance(ops.stop_gradient(real)), NARROWEST)
            middle = ops.where(
                self.median > 0, self.median + (now - self.median) / self.window, now
            )
            if remember:
                self.median.assign(middle)
        return matching.squared_mmd(real, fake, middle * ops.convert_to_tensor(BANDWIDTH_RATIOS))

    def witness(self, real: Tensor, fake: Tensor) -> Witness:
        middle = self.bandwidth or ops.maximum(matching.median_distance(real), NARROWEST)
        widths = middle * ops.convert_to_tensor(BANDWIDTH_RATIOS)
        return lambda x: (
            matching.mean_kernel(x, real, widths) - matching.mean_kernel(x, fake, widths)
        )


class CovarianceMatcher(Matcher):
    """Equation 5, on moving means and covariances."""

    before_tanh = True

    def __init__(self, size: int, combinations: int = 1, **options: Any) -> None:
        super().__init__(size, combinations, **options)
        identities = np.tile(np.eye(size), (combinations, 1, 1))
        self.statistics = [
            [
                self.weight(f"{side}_mean", np.zeros((combinations, size)), trainable=False),
                self.weight(f"{side}_covariance", identities, trainable=False),
            ]
            for side in ("real", "fake")
        ]

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        def move(held: keras.Variable, now: Tensor) -> Tensor:
            before = ops.take(held, combination, axis=0)
            after = before + (now - before) / self.window
            if remember:
                place = ops.reshape(combination, (1, 1))
                held.assign(ops.scatter_update(held, place, ops.stop_gradient(after)[None]))
            return after

        real_moments, fake_moments = (
            matching.Moments(*map(move, held, matching.moments(features)))
            for held, features in zip(self.statistics, (real, fake), strict=True)
        )
        return matching.covariance_matching(real_moments, fake_moments, self.ridge)

    def witness(self, real: Tensor, fake: Tensor) -> Witness:
        under_real, under_fake = (
            matching.gaussian_log_density(matching.moments(side), self.ridge)
            for side in (real, fake)
        )
        return lambda points: under_real(points) - under_fake(points)


# By the value of `--matching`.
MATCHERS: dict[str, type[Matcher]] = {
    "mean": MeanMatcher,
    "covariance": CovarianceMatcher,
    "mmd": KernelMatcher,
    "none": NoMatcher,
}


def matcher_named(name: str, size: int, combinations: int, **options: Any) -> Matcher:
    return MATCHERS[checked("matching", name, str, list(MATCHERS))](size, combinations, **options)
