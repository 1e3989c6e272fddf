"""Where latent codes come from. Each prior maps uniform noise to z."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.labels import LabelLayout
from textgan_tf.errors import UserError
from textgan_tf.networks.base import Network
from textgan_tf.networks.sentences import take_rows

CODES_PER_COMPONENT = 300  # fewer would let a component memorise its sentences


class Prior(Network):
    """Maps (batch, `noise_size`) uniform numbers to (batch, `latent_size`) codes.

    A code is `size` free dimensions, followed by the sentence's labels, one-hot, if it has any.
    The noise's first column picks the labels, and its second a mixture's component.

    Args:
        size: The free dimensions.
        label_sizes: How many values each attribute has.
        label_shares: How often each combination of values is drawn; equally, if not given.
        **options: See `Network`.
    """

    def __init__(
        self,
        size: int,
        label_sizes: Sequence[int] = (),
        label_shares: Sequence[float] | None = None,
        name: str = "prior",
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        self.labels, self.size = LabelLayout(label_sizes), size
        self.latent_size, self.noise_size = size + self.labels.width, 2 + size
        self.one_hots = self.labels.one_hot(self.labels.combinations)
        self.label_shares = np.array(label_shares or [1 / len(self.one_hots)] * len(self.one_hots))
        self._build_shapes_dict = {"input_shape": (None, self.noise_size)}  # for `summary`

    def call(self, noise: Tensor, combination: Tensor | None = None) -> Tensor:
        """`combination` (batch,) fixes the labels, as places in `LabelLayout.combinations`."""
        if combination is None:
            combination = pick(np.cumsum(self.label_shares)[:-1].astype("f4"), noise[:, :1])
        free = self.free(noise[:, 2:], noise[:, 1:2], combination)
        if not self.labels.width:
            return free
        return ops.concatenate([free, take_rows(self.one_hots, combination)], 1)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (input_shape[0], self.latent_size)

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        """(batch, size): the free dimensions, from as many uniform numbers and a spare one."""
        raise NotImplementedError

    def combination_of(self, labels: Tensor) -> Tensor:
        """(batch,): the combination of each row of one-hot labels."""
        return ops.argmax(ops.matmul(labels, self.one_hots.T), axis=1)

    def hierarchy(self) -> Any:
        """The `Hierarchy` of a prior that has one."""
        raise UserError("this model has no clusters; train a cluster_ae")


class NoPrior(Prior):
    """Always zero, which makes the generator a plain language model."""

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        return ops.zeros_like(uniform)


class UniformPrior(Prior):
    """U(-1, 1) in every dimension."""

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        return 2 * uniform - 1


class GaussianPrior(Prior):
    """N(0, I)."""

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        return to_normal(uniform)


class MixturePrior(Prior):
    """Gaussians fitted to the codes of real sentences; N(0, I) until `fit_to` is called.

    Args:
        size: The free dimensions.
        components: How many Gaussians, shared out equally between the combinations of labels.
        **options: See `Prior`.
    """

    def __init__(self, size: int, components: int = 16, **options: Any) -> None:
        super().__init__(size, **options)
        combinations = len(self.one_hots)
        self.components = max(components // combinations, 1)
        total = combinations * self.components
        self.bounds = self.weight("bounds", np.ones((combinations, self.components)), False)
        self.means = self.weight("means", np.zeros((total, size)), False)
        self.factors = self.weight("factors", np.tile(np.eye(size), (total, 1, 1)), False)

    def free(self, uniform: Tensor, spare: Tensor, combination: Tensor) -> Tensor:
        component = combination * self.components + pick(take_rows(self.bounds, combination), spare)
        spread = ops.sum(take_rows(self.factors, component) * to_normal(uniform[:, None]), axis=2)
        return take_rows(self.means, component) + spread

    def fit_to(
        self, codes: np.ndarray, combinations: np.ndarray | None = None, noise: float = 0.2
    ) -> None:
        """Fit to (count, size) `codes`, blurred by Gaussian noise of deviation `noise`."""
        owners = np.zeros(len(codes)) if combinations is None else combinations
        groups = (codes[owners == number] for number in range(self.bounds.shape[0]))
        fitted = [self._fit(group if len(group) else codes, noise) for group in groups]
        for variable, parts in zip(
            (self.bounds, self.means, self.factors), zip(*fitted, strict=True), strict=True
        ):
            variable.assign(np.reshape(parts, variable.shape))

    def _fit(self, codes: np.ndarray, noise: float) -> tuple[np.ndarray, ...]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        count = int(np.clip(len(codes) // CODES_PER_COMPONENT, 1, self.components))
        mixture = GaussianMixture(
            count, reg_covar=noise**2 + 1e-4, max_iter=20, random_state=self.seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(np.resize(codes, (max(len(codes), 2), self.size)).astype(np.float64))
        bounds, used = np.ones(self.components), np.minimum(np.arange(self.components), count - 1)
        bounds[: count - 1] = np.cumsum(mixture.weights_)[:-1]
        return bounds, mixture.means_[used], np.linalg.cholesky(mixture.covariances_)[used]


def pick(bounds: Tensor, uniform: Tensor) -> Tensor:
    """(batch,): how many of the cumulative `bounds` each (batch, 1) uniform number has passed."""
    return ops.sum(ops.cast(uniform >= bounds, "int32"), axis=1)


def to_normal(uniform: Tensor) -> Tensor:
    """Standard normal numbers from uniform ones."""
    return math.sqrt(2) * ops.erfinv(ops.clip(2 * uniform - 1, -0.999999, 0.999999))
