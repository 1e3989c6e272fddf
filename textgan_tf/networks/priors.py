"""Where codes come from. Each prior maps uniform noise, drawn on the host, to z."""

import math
import warnings
from typing import Any

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config import Config
from textgan_tf.data.labels import Wanted
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.networks.parts import Network, look_up

CODES_PER_PART = 300  # fewer would let a part memorise its sentences


class Prior(Network):
    """z is `size` free dimensions, followed by the sentence's labels, one-hot, if it has any."""

    def __init__(
        self, config: Config, vocabulary: Vocabulary, size: int, name: str = "prior"
    ) -> None:
        super().__init__(config, name)
        self.labels, self.size = vocabulary.labels, size
        self.code_size = size + self.labels.width

    def noise(self, rng: np.random.Generator, count: int, label: Wanted = None) -> np.ndarray:
        """Columns: a combination of labels, one spare uniform, then one for each dimension."""
        noise = rng.random((count, 2 + self.size), np.float32)
        noise[:, 0] = self.labels.draw(noise[:, 0], label)
        return noise

    def call(self, noise: Tensor) -> Tensor:
        combination = ops.cast(noise[:, 0], "int32")
        free = self.free(noise[:, 2:], noise[:, 1:2], combination)
        if not self.labels:
            return free
        one_hots = self.labels.one_hot(self.labels.combinations)
        return ops.concatenate([free, look_up(one_hots, combination)], 1)

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        raise NotImplementedError

    def hierarchy(self) -> Any:
        """The `Hierarchy` of a prior that has one."""
        raise UserError("this model has no clusters; train a cluster_ae")


class NoPrior(Prior):
    """A constant code, which makes the generator a plain language model."""

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary, 1)

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        return ops.zeros_like(uniform)


class UniformPrior(Prior):
    """U(-1, 1) in every dimension."""

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        return 2 * uniform - 1


class GaussianPrior(Prior):
    """N(0, I)."""

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        return _normal(uniform)


class MixturePrior(Prior):
    """Gaussians fitted to the codes of real sentences; N(0, I) until `fit_to` is called.

    The parts are shared out equally between the combinations of labels.
    """

    def __init__(self, config: Config, vocabulary: Vocabulary, size: int, parts: int) -> None:
        super().__init__(config, vocabulary, size)
        combinations = len(self.labels.shares)
        self.seed, self.parts = config.seed, max(parts // combinations, 1)
        total = combinations * self.parts
        self.bounds = self.weight("bounds", np.ones((combinations, self.parts)), False)
        self.means = self.weight("means", np.zeros((total, size)), False)
        self.factors = self.weight("factors", np.tile(np.eye(size), (total, 1, 1)), False)

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        passed = ops.sum(ops.cast(spare >= look_up(self.bounds, combination), "int32"), axis=1)
        part = combination * self.parts + passed
        spread = ops.sum(look_up(self.factors, part) * _normal(uniform[:, None]), axis=2)
        return look_up(self.means, part) + spread

    def fit_to(self, codes: np.ndarray, combinations: np.ndarray, noise: float) -> None:
        """Fit to `codes`, blurred by Gaussian noise of deviation `noise`."""
        groups = (codes[combinations == number] for number in range(self.bounds.shape[0]))
        fitted = [self._fit(group if len(group) else codes, noise) for group in groups]
        for variable, parts in zip(
            (self.bounds, self.means, self.factors), zip(*fitted, strict=True), strict=True
        ):
            variable.assign(np.reshape(parts, variable.shape))

    def _fit(self, codes: np.ndarray, noise: float) -> tuple[np.ndarray, ...]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        parts = int(np.clip(len(codes) // CODES_PER_PART, 1, self.parts))
        mixture = GaussianMixture(
            parts, reg_covar=noise**2 + 1e-4, max_iter=20, random_state=self.seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(np.resize(codes, (max(len(codes), 2), self.size)).astype(np.float64))
        bounds, used = np.ones(self.parts), np.minimum(np.arange(self.parts), parts - 1)
        bounds[: parts - 1] = np.cumsum(mixture.weights_)[:-1]
        return bounds, mixture.means_[used], np.linalg.cholesky(mixture.covariances_)[used]


def _normal(uniform: Tensor) -> Tensor:
    return math.sqrt(2) * ops.erfinv(ops.clip(2 * uniform - 1, -0.999999, 0.999999))
