"""Distances between the distribution of the samples and that of real text."""

from collections.abc import Callable, Sequence

import numpy as np

from textgan_tf.metrics.ngrams import Order

RIDGE = 1e-3  # times the mean variance, added to the Parzen kernel's covariance


def ms_jaccard(orders: Sequence[Order], samples: int, references: int) -> float:
    """The geometric mean over n of the overlap of n-gram rates (Montahaei et al. 2019)."""
    overlaps = []
    for size, ours, theirs in orders:
        left = np.bincount(ours.grams, ours.counts, size) / max(samples, 1)
        right = np.bincount(theirs.grams, theirs.counts, size) / max(references, 1)
        if union := np.maximum(left, right).sum():  # both sides may be too short for this n
            overlaps.append(np.minimum(left, right).sum() / union)
    return float(np.prod(overlaps) ** (1 / len(overlaps))) if overlaps else 0.0


def covariance(features: np.ndarray) -> np.ndarray:
    centred = features - features.mean(axis=0, dtype=np.float64)
    return centred.T @ centred / max(len(features) - 1, 1)


class Parzen:
    """A Gaussian on each real feature vector, all with the real features' covariance."""

    def __init__(self, real: np.ndarray, ridge: float = RIDGE) -> None:
        spread = covariance(real)
        spread += np.eye(len(spread)) * ridge * max(np.diag(spread).mean(), 1e-6)
        root = np.linalg.cholesky(spread)
        self.mean, self.whiten = real.mean(axis=0, dtype=np.float64), np.linalg.inv(root).T
        self.centres = (real - self.mean) @ self.whiten
        self.norms = 0.5 * np.square(self.centres).sum(axis=1)
        log_volume = np.log(np.diag(root)).sum() + 0.5 * len(root) * np.log(2 * np.pi)
        self.constant = np.log(len(real)) + log_volume

    def negative_log_likelihood(self, features: np.ndarray) -> np.ndarray:
        """In nats, for each row."""
        nats = []
        for first in range(0, len(features), 320):
            points = (features[first : first + 320] - self.mean) @ self.whiten
            exponents = points @ self.centres.T - self.norms
            top = exponents.max(axis=1)
            log_sum = top + np.log(np.exp(exponents - top[:, None]).sum(axis=1))
            nats.append(self.constant + 0.5 * np.square(points).sum(axis=1) - log_sum)
        return np.concatenate(nats)


def frechet_distance(real: np.ndarray, fake: np.ndarray) -> float:
    """The squared Fréchet distance between Gaussians fitted to two sets of features."""
    real_spread, fake_spread = covariance(real), covariance(fake)
    values, vectors = np.linalg.eigh(real_spread)
    root = vectors * np.sqrt(values.clip(0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ fake_spread @ root).clip(0)).sum()
    gap = real.mean(axis=0, dtype=np.float64) - fake.mean(axis=0, dtype=np.float64)
    return max(float(gap @ gap + np.trace(real_spread + fake_spread) - 2 * shared), 0.0)


def bootstrap_error(measure: Callable[[np.ndarray], float], count: int, draws: int = 10) -> float:
    """The standard error of a measure of `count` rows, which it is given the indices of."""
    rng = np.random.default_rng(0)
    return float(np.std([measure(rng.integers(count, size=count)) for _ in range(draws)], ddof=1))
