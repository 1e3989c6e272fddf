"""How alike real and generated sentences are, in the features of a pretrained model."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from textgan_tf.metrics.distributions import bootstrap_error, covariance, frechet_distance

FRECHET_AXES = 128
KEPT_VARIANCE = 0.9  # of the principal components that MAUVE, precision and recall use
NEIGHBOURS = 4
MAUVE_SCALE, MAUVE_POINTS, POINTS_PER_CLUSTER = 5, 25, 10


class Measured(NamedTuple):
    value: float
    error: float  # the standard error that comes of having only these sentences


def judged_scores(real: np.ndarray, fake: np.ndarray) -> dict[str, Measured]:
    """From two (count, size) arrays of features, each in a random order."""
    left, right = principal_components(real, fake, FRECHET_AXES)
    percent = 100 / max(real.var(axis=0, dtype=np.float64).sum(), 1e-12)

    def frechet(rows: np.ndarray | slice) -> float:
        return percent * frechet_distance(left, right[rows])

    on_sphere = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (real, fake))
    points = principal_components(*on_sphere)
    return {
        "detector": _share(detector(real, fake), 2 * len(real)),
        "judge_frechet": Measured(frechet(slice(None)), bootstrap_error(frechet, len(fake))),
        "mauve": mauve(*points),
        "precision": _share(covered_share(*points), len(fake)),
        "recall": _share(covered_share(*points[::-1]), len(real)),
    }


def detector(real: np.ndarray, fake: np.ndarray) -> float:
    """The cross-validated accuracy of a linear probe. At 0.5 it cannot tell the two apart."""
    both = np.concatenate([real, fake])
    both = (both - both.mean(axis=0)) / (both.std(axis=0) + 1e-4)
    is_fake = np.repeat([False, True], [len(real), len(fake)])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probe = LogisticRegression(C=0.003, max_iter=300)
        return float(cross_val_score(probe, both, is_fake, cv=5).mean())


def principal_components(
    real: np.ndarray, fake: np.ndarray, count: int | None = None
) -> list[np.ndarray]:
    """Both sets along their joint first `count` axes, or those that hold `KEPT_VARIANCE`."""
    both = np.concatenate([real, fake])
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(covariance(both)))
    count = count or 1 + int(np.argmax(np.cumsum(variances) >= KEPT_VARIANCE * variances.sum()))
    return np.split((both - both.mean(axis=0)) @ axes[:, :count].astype(both.dtype), [len(real)])


def mauve(real: np.ndarray, fake: np.ndarray) -> Measured:
    """Pillutla et al. (2021): the area under the divergence curve of the two sets' clusters."""
    clusters = max(round(min(len(real), len(fake)) / POINTS_PER_CLUSTER), 2)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(clusters, init="random", n_init=5, random_state=0)
        theirs, ours = np.split(means.fit_predict(np.concatenate([real, fake])), [len(real)])

    def area(rows: np.ndarray | slice) -> float:
        return mauve_of_histograms(
            *(np.bincount(x, minlength=clusters) / len(x) for x in (theirs, ours[rows]))
        )

    return Measured(area(slice(None)), bootstrap_error(area, len(fake)))


def mauve_of_histograms(p: np.ndarray, q: np.ndarray) -> float:
    weights = np.linspace(1e-6, 1 - 1e-6, MAUVE_POINTS)[:, None]
    mixtures = weights * p + (1 - weights) * q

    def closeness(side: np.ndarray) -> np.ndarray:
        held = side > 0
        return np.exp(-MAUVE_SCALE * np.log(side[held] / mixtures[:, held]) @ side[held])

    # From the curve's extreme point (0, 1) to (1, 0).
    return float(np.trapezoid([1, *closeness(q), 0], [0, *closeness(p), 1]))


def covered_share(support: np.ndarray, points: np.ndarray) -> float:
    """Kynkäänniemi et al. (2019): the share of `points` that are as near some row of `support` as
    that row's k-th nearest neighbour is."""
    norms = np.square(support).sum(axis=1)

    def squared_distances(rows: np.ndarray) -> np.ndarray:
        return np.square(rows).sum(axis=1, keepdims=True) - 2 * rows @ support.T + norms

    radii = np.partition(squared_distances(support), NEIGHBOURS, axis=1)[:, NEIGHBOURS]
    return float(np.mean(np.any(squared_distances(points) <= radii + 1e-6, axis=1)))


def _share(share: float, count: int) -> Measured:
    return Measured(share, float(np.sqrt(share * (1 - share) / count)))
