"""Distances between the features of real and generated sentences. All in float32."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor


class Moments(NamedTuple):
    mean: Tensor
    covariance: Tensor


def mean_matching(real: Tensor, fake: Tensor) -> Tensor:
    """Squared distance between the means of two (batch, features) arrays."""
    return ops.sum(ops.square(ops.mean(real, axis=0) - ops.mean(fake, axis=0)))


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    norms = ops.sum(ops.square(left), axis=1)[:, None] + ops.sum(ops.square(right), axis=1)
    return ops.relu(norms - 2 * ops.matmul(left, ops.transpose(right)))


def squared_mmd(real: Tensor, fake: Tensor, bandwidths: Tensor) -> Tensor:
    """Equation 4, with the kernel the sum of exp(-d^2 / 2 sigma^2) over the bandwidths."""

    def kernel(left: Tensor, right: Tensor) -> Tensor:
        return ops.mean(mean_kernel(left, right, bandwidths))

    return kernel(real, real) + kernel(fake, fake) - 2 * kernel(real, fake)


def mean_kernel(points: Tensor, others: Tensor, bandwidths: Tensor) -> Tensor:
    """(points,): the mean of that kernel between each point and all the others."""
    scales = -0.5 / ops.square(bandwidths)[:, None, None]
    return ops.sum(ops.mean(ops.exp(scales * squared_distances(points, others)), axis=2), axis=0)


def median_distance(features: Tensor) -> Tensor:
    """The median distance between each row and the next."""
    steps = ops.sum(ops.square(features[1:] - features[:-1]), axis=1)
    return ops.sqrt(ops.sort(steps)[ops.shape(steps)[0] // 2])


def moments(features: Tensor) -> Moments:
    mean = ops.mean(features, axis=0)
    centred = features - mean
    count = ops.cast(ops.shape(features)[0], "float32")
    return Moments(mean, ops.matmul(ops.transpose(centred), centred) / count)


def covariance_matching(real: Moments, fake: Moments, ridge: float) -> Tensor:
    """Equation 5, less its minimum of twice the number of features."""
    identity = np.eye(real.mean.shape[0], dtype=np.float32)
    gap = fake.mean - real.mean
    change = fake.covariance - real.covariance
    real_inverse = _inverse(real.covariance + ridge * identity)
    fake_inverse = _inverse(fake.covariance + ridge * identity)
    # tr(A^-1 B + B^-1 A) - 2d, written so that nothing large cancels
    spread = ops.sum((real_inverse - fake_inverse) * change)
    return spread + ops.sum((real_inverse + fake_inverse) * ops.outer(gap, gap))


def gaussian_log_density(of: Moments, ridge: float) -> Callable[[Tensor], Tensor]:
    """Maps (points, features) to (points,), up to a constant."""
    inverse = _inverse(of.covariance + ridge * np.eye(of.mean.shape[0], dtype=np.float32))
    return lambda x: -0.5 * ops.sum(ops.matmul(x - of.mean, inverse) * (x - of.mean), axis=1)


def _inverse(matrix: Tensor) -> Tensor:
    """Invert a positive definite matrix. Its gradient is -A^-1 dA A^-1, not the solver's."""
    fixed = ops.stop_gradient(matrix)
    root = ops.solve_triangular(ops.cholesky(fixed), ops.eye(matrix.shape[0]), lower=True)
    inverse = ops.matmul(ops.transpose(root), root)
    return inverse - ops.matmul(ops.matmul(inverse, matrix - fixed), inverse)
