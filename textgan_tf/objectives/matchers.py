"""The generator's losses, with the moving statistics that some of them keep."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.losses import matching
from textgan_tf.networks.parts import Network
from textgan_tf.settings import GameConfig

BANDWIDTH_RATIOS = np.array([0.5, 0.75, 1.0, 1.25, 1.5], np.float32)  # 10 to 30 around 20
NARROWEST = 0.1  # when all the sentences are the same, their distance is 0


class Matcher(Network):
    """A distance between real and generated features, which all carry one combination of labels.

    `remember` is true on the generator's steps, which are those that move the statistics.
    """

    before_tanh = False

    def __init__(self, config: GameConfig, size: int, combinations: int) -> None:
        super().__init__(config, "matcher")
        self.config = config

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        raise NotImplementedError


class MeanMatcher(Matcher):
    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        return matching.mean_matching(real, fake)


class KernelMatcher(Matcher):
    def __init__(self, config: GameConfig, size: int, combinations: int) -> None:
        super().__init__(config, size, combinations)
        self.median = self.weight("median", np.zeros(()), trainable=False)

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        middle = self.config.bandwidth
        if middle is None:
            now = ops.maximum(matching.median_distance(ops.stop_gradient(real)), NARROWEST)
            moved = self.median + (now - self.median) / self.config.window
            middle = ops.where(self.median > 0, moved, now)
            if remember:
                self.median.assign(middle)
        return matching.squared_mmd(real, fake, middle * ops.convert_to_tensor(BANDWIDTH_RATIOS))


class CovarianceMatcher(Matcher):
    before_tanh = True

    def __init__(self, config: GameConfig, size: int, combinations: int) -> None:
        super().__init__(config, size, combinations)
        identities = np.tile(np.eye(size), (combinations, 1, 1))
        self.held = [
            [
                self.weight(f"{side}_mean", np.zeros((combinations, size)), trainable=False),
                self.weight(f"{side}_covariance", identities, trainable=False),
            ]
            for side in ("real", "fake")
        ]

    def distance(self, real: Tensor, fake: Tensor, combination: Tensor, remember: bool) -> Tensor:
        def move(held: keras.Variable, now: Tensor) -> Tensor:
            before = ops.take(held, combination, axis=0)
            after = before + (now - before) / self.config.window
            if remember:
                place = ops.reshape(combination, (1, 1))
                held.assign(ops.scatter_update(held, place, ops.stop_gradient(after)[None]))
            return after

        real_moments, fake_moments = (
            matching.Moments(*map(move, held, matching.moments(features)))
            for held, features in zip(self.held, (real, fake), strict=True)
        )
        return matching.covariance_matching(real_moments, fake_moments, self.config.ridge)


MATCHERS: dict[str, Callable[[GameConfig, int, int], Matcher]] = {
    "mean": MeanMatcher,
    "covariance": CovarianceMatcher,
    "mmd": KernelMatcher,
}
