"""A linear classifier of a run's real rows, by which generated rows are checked."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textgan_tf.data.labels import Labels
from textgan_tf.data.text import Text
from textgan_tf.networks.pretrained.embedder import SentenceEmbedder
from textgan_tf.runs.folder import Arrays

BUCKETS = 2**14  # runs of characters are hashed, so the run folder holds none of the text
SPELLING_WEIGHT = 0.5  # beside a sentence vector of length 1
MOST_ROWS, FEWEST_A_LABEL = 10_000, 100


@dataclass(frozen=True)
class LabelClassifier:
    """Support vector machines on TF-IDF of characters, and on sentence vectors if it has any.

    Args:
        labels: The attributes and their values.
        idf: (BUCKETS,).
        weights: (features + 1, labels' width). The last row is the bias.
        embedder: A frozen pretrained model, which knows words that the real rows do not hold.
    """

    labels: Labels
    idf: np.ndarray
    weights: np.ndarray
    embedder: SentenceEmbedder | None = None

    @classmethod
    def fit(
        cls,
        labels: Labels,
        text: Text,
        rows: np.ndarray,
        embedder: SentenceEmbedder | None = None,
    ) -> Self:
        """From sentences and their (sentences, attributes) value numbers."""
        from sklearn.svm import LinearSVC

        # A label's own words are one more example of it, so every label has one.
        chosen, (words, their_rows) = _some_of_each(rows), labels.as_examples()
        sentences = [*text.take(chosen).lines(), *words]
        rows, counts = np.concatenate([rows[chosen], their_rows]), _hashed(sentences)
        idf = 1 + np.log((1 + len(sentences)) / (1 + counts.getnnz(axis=0)))
        features, columns = _features(sentences, counts, idf, embedder), []
        for values in rows.T:
            machine = LinearSVC(dual=True, tol=0.01, class_weight="balanced", random_state=0)
            machine.fit(features[values >= 0], values[values >= 0])
            weights = np.vstack([machine.coef_.T, machine.intercept_])
            columns += [-weights, weights] if len(machine.classes_) == 2 else [weights]
        return cls(labels, idf, np.hstack(columns).astype(np.float16), embedder)

    def scores(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences, labels' width). Each attribute's likeliest value has its highest score."""
        if not len(sentences):
            return np.zeros((0, self.weights.shape[1]))
        features, weights = (
            _features(sentences, _hashed(sentences), self.idf, self.embedder),
            self._exact_weights,
        )
        return features @ weights[:-1] + weights[-1]

    def agrees(self, sentences: Sequence[str], combinations: np.ndarray) -> np.ndarray:
        """Whether it names every label of each sentence's combination."""
        layout = self.labels.layout
        return layout.combination(layout.likeliest(self.scores(sentences))) == combinations

    def to_arrays(self) -> Arrays:
        own = {"idf": self.idf, "weights": self.weights}
        return own | (self.embedder.to_arrays() if self.embedder else {})

    @classmethod
    def from_arrays(cls, labels: Labels, arrays: Arrays) -> Self:
        embedder = SentenceEmbedder.from_arrays(arrays) if len(arrays) > 2 else None
        return cls(labels, arrays["idf"], arrays["weights"], embedder)

    @functools.cached_property
    def _exact_weights(self) -> np.ndarray:
        return self.weights.astype(np.float64)


def _some_of_each(rows: np.ndarray) -> np.ndarray:
    """Labelled rows in a random order: about `MOST_ROWS`, shared out between the combinations."""
    order = np.random.default_rng(0).permutation(np.flatnonzero((rows >= 0).any(axis=1)))
    kinds, groups = np.unique(rows[order], axis=0, return_inverse=True)
    most = max(MOST_ROWS // len(kinds), FEWEST_A_LABEL)
    return np.concatenate([order[groups == k][:most] for k in range(len(kinds))])


def _hashed(sentences: Sequence[str]) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    options = {"n_features": BUCKETS, "norm": None, "alternate_sign": False}
    return HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options).transform(sentences)


def _features(
    sentences: Sequence[str], counts: Any, idf: np.ndarray, embedder: SentenceEmbedder | None
) -> Any:
    from scipy import sparse
    from sklearn.preprocessing import normalize

    spelling = normalize(counts.log1p().multiply(idf).tocsr())
    if embedder is None:
        return spelling
    return sparse.hstack([SPELLING_WEIGHT * spelling, normalize(embedder(sentences))], "csr")
