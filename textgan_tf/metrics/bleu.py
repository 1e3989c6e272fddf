"""BLEU against a whole reference set, and self-BLEU. Both equal NLTK's with `method1`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textgan_tf.metrics.ngrams import Counts, Order

EPSILON = 0.1  # method1: the matches that an order with none is given


@dataclass(frozen=True)
class Matches:
    """What BLEU needs to know about each sample."""

    matched: np.ndarray  # (samples, orders): clipped n-gram matches
    lengths: np.ndarray
    reference_lengths: np.ndarray  # the closest one

    def take(self, rows: np.ndarray) -> "Matches":
        return Matches(self.matched[rows], self.lengths[rows], self.reference_lengths[rows])

    def bleu(self, n: int, level: str = "sentence") -> float:
        """BLEU-n: the mean over sentences, or for level "corpus" that of their summed counts."""
        if not len(self.lengths):
            return 0.0
        parts = (
            self.matched[:, :n],
            np.maximum(self.lengths[:, None] - np.arange(n), 1),
            self.lengths,
            self.reference_lengths,
        )
        matched, possible, length, wanted = (
            part.sum(axis=0, keepdims=True) if level == "corpus" else part for part in parts
        )
        precision = np.log(np.where(matched > 0, matched, EPSILON) / possible).mean(axis=1)
        brevity = np.minimum(1 - wanted / np.maximum(length, 1), 0)
        return float(np.mean(np.exp(precision + brevity) * (matched[:, 0] > 0)))


def against_references(
    orders: Sequence[Order], lengths: np.ndarray, reference_lengths: np.ndarray
) -> Matches:
    matched = [
        _clipped(samples, _most(references, size)[samples.grams], len(lengths))
        for size, samples, references in orders
    ]
    closest = _closest(lengths, reference_lengths, leave_out=False)
    return Matches(np.stack(matched, 1), lengths, closest)


def against_each_other(orders: Sequence[Order], lengths: np.ndarray) -> Matches:
    """Each sample with all the others as its references."""
    matched = []
    for size, samples, _ in orders:
        most = _most(samples, size)
        holds_most = samples.counts == most[samples.grams]
        runner_up = _most(Counts(*(part[~holds_most] for part in samples)), size)
        alone = np.bincount(samples.grams[holds_most], minlength=size) == 1
        allowed = np.where(
            alone[samples.grams] & holds_most,
            *(counts[samples.grams] for counts in (runner_up, most)),
        )
        matched.append(_clipped(samples, allowed, len(lengths)))
    return Matches(np.stack(matched, 1), lengths, _closest(lengths, lengths, leave_out=True))


def _most(counts: Counts, size: int) -> np.ndarray:
    """The most times that any one sentence holds each n-gram."""
    most = np.zeros(size, np.int64)
    np.maximum.at(most, counts.grams, counts.counts)
    return most


def _clipped(samples: Counts, allowed: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(samples.sentences, np.minimum(samples.counts, allowed), count)


def _closest(lengths: np.ndarray, available: np.ndarray, leave_out: bool) -> np.ndarray:
    """The nearest available length to each one; of two as near, the shorter."""
    options, counts = np.unique(available, return_counts=True)
    if not len(options):
        return lengths
    wanted, places = np.unique(lengths, return_inverse=True)
    distances = np.abs(wanted[:, None] - options).astype(float)
    if leave_out:
        distances[(distances == 0) & (counts == 1)] = np.inf
    return options[distances.argmin(axis=1)][places]
