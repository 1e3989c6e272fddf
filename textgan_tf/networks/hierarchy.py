"""A prior of clusters within clusters, as many as Dirichlet-process mixtures find."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textgan_tf.errors import UserError
from textgan_tf.networks.priors import CODES_PER_COMPONENT, MixturePrior


class Component(NamedTuple):
    codes: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray


def find_components(codes: np.ndarray, most: int, noise: float, seed: int) -> list[Component]:
    """Gaussians, the largest first. One with too few codes gives them to its neighbours."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import BayesianGaussianMixture

    most, floor = min(most, len(codes) // CODES_PER_COMPONENT), noise**2 + 1e-4
    owners = np.zeros(len(codes), int)
    if most > 1:
        mixture = BayesianGaussianMixture(
            n_components=most,
            weight_concentration_prior_type="dirichlet_process",
            covariance_prior=np.diag(codes.var(axis=0) + floor),
            reg_covar=floor,
            max_iter=500,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            probabilities = mixture.fit(codes).predict_proba(codes)
        is_kept = np.bincount(probabilities.argmax(axis=1), minlength=most) >= CODES_PER_COMPONENT
        owners = probabilities[:, is_kept].argmax(axis=1)
    groups = sorted((codes[owners == owner] for owner in np.unique(owners)), key=len, reverse=True)
    ridge = floor * np.eye(codes.shape[1])
    return [
        Component(group, group.mean(axis=0), np.cov(group.T, bias=True) + ridge) for group in groups
    ]


@dataclass(frozen=True)
class Hierarchy:
    """The leaves, by (cluster, branch). Those that were not needed have a share of 0."""

    shares: np.ndarray
    means: np.ndarray
    factors: np.ndarray

    def listed(self) -> list[tuple[str, float]]:
        """Names and shares: each cluster, then its branches."""
        found = []
        for top, row in enumerate(self.shares[self.shares.any(axis=1)], 1):
            found.append((str(top), float(row.sum())))
            found += [(f"{top}.{at}", float(share)) for at, share in enumerate(row[row > 0], 1)]
        return found

    def within(self, name: str, uniform: np.ndarray) -> np.ndarray:
        """Move the uniform numbers that choose a leaf, so that they choose one under `name`."""
        if name not in dict(self.listed()):
            raise UserError(f"there is no cluster {name!r}; --clusters lists them")
        place = tuple(int(number) - 1 for number in name.split("."))
        wanted = np.zeros_like(self.shares)
        wanted[place] = self.shares[place]
        bounds = np.cumsum(wanted)
        leaves = np.searchsorted(bounds, uniform * bounds[-1], "right")
        return (np.cumsum(self.shares) - self.shares.ravel() / 2)[leaves]

    def likeliest(self, codes: np.ndarray) -> list[str]:
        """The likeliest cluster of each code, and the likeliest branch of that."""
        scores = np.full((len(codes), *self.shares.shape), -np.inf)
        for top, branch in np.argwhere(self.shares):
            factor = self.factors[top, branch]
            whitened = np.linalg.solve(factor, (codes - self.means[top, branch]).T)
            weight = np.log(self.shares[top, branch]) - np.log(np.diag(factor)).sum()
            scores[:, top, branch] = weight - 0.5 * np.square(whitened).sum(axis=0)
        tops = np.logaddexp.reduce(scores, axis=2).argmax(axis=1)
        return [f"{top + 1}.{row[top].argmax() + 1}" for top, row in zip(tops, scores, strict=True)]


class HierarchyPrior(MixturePrior):
    """A mixture whose components are the leaves of a tree of clusters.

    Args:
        size: Of the latent code.
        max_clusters, max_branches: The most clusters at the top, and inside each.
        **options: See `Prior`.
    """

    def __init__(
        self, size: int, max_clusters: int = 12, max_branches: int = 6, **options: Any
    ) -> None:
        super().__init__(size, max_clusters * max_branches, **options)
        self.layout = (max_clusters, max_branches)

    def hierarchy(self) -> Hierarchy:
        bounds, means, factors = (
            v.numpy().astype(float) for v in (self.bounds, self.means, self.factors)
        )
        return Hierarchy(
            np.diff(bounds, prepend=0).reshape(self.layout),
            means.reshape(*self.layout, self.size),
            factors.reshape(*self.layout, self.size, self.size),
        )

    def _fit(self, codes: np.ndarray, noise: float) -> tuple[np.ndarray, ...]:
        counts, means = np.zeros(self.layout), np.zeros((*self.layout, self.size))
        covariances = np.tile(np.eye(self.size), (*self.layout, 1, 1))
        for top, cluster in enumerate(
            find_components(codes.astype(float), self.layout[0], noise, self.seed)
        ):
            for at, leaf in enumerate(
                find_components(cluster.codes, self.layout[1], noise, self.seed)
            ):
                counts[top, at] = len(leaf.codes)
                means[top, at], covariances[top, at] = leaf.mean, leaf.covariance
        return np.cumsum(counts) / len(codes), means, np.linalg.cholesky(covariances)
