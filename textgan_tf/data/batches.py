"""Encoded sentences, and their order in training: a pure function of seed, stream and step."""

import functools
import zlib
from dataclasses import dataclass

import numpy as np

from textgan_tf.data import UNKNOWN
from textgan_tf.data.sources import Examples
from textgan_tf.data.text import Ragged
from textgan_tf.data.vocabulary import Vocabulary

Batch = dict[str, np.ndarray]
FEWEST_STAND_INS = 5


@dataclass(frozen=True)
class Dataset:
    vocabulary: Vocabulary
    rows: Ragged
    groups: np.ndarray
    labels: np.ndarray
    inputs: Ragged | None = None  # the other sentence of each pair

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, examples: Examples, vocabulary: Vocabulary) -> "Dataset":
        labels = vocabulary.labels.numbered(examples.columns, len(examples))
        inputs = None
        if examples.pairs is not None and vocabulary.inputs is not None:
            inputs = vocabulary.inputs.encode(examples.pairs.inputs)
        return cls(vocabulary, vocabulary.encode(examples.text), examples.groups, labels, inputs)

    def take(self, rows: np.ndarray) -> "Dataset":
        inputs = None if self.inputs is None else self.inputs.take(rows)
        taken = (self.rows.take(rows), self.groups[rows], self.labels[rows], inputs)
        return Dataset(self.vocabulary, *taken)

    def fitting(self) -> "Dataset":
        """Without the sentences that are too long for a batch."""
        fits = self.rows.lengths <= self.vocabulary.longest
        if self.inputs is not None and self.vocabulary.inputs is not None:
            fits &= self.inputs.lengths <= self.vocabulary.inputs.longest
        return self if fits.all() else self.take(fits)

    def labelled(self) -> "Dataset":
        return self.take(np.sum(self.labels >= 0, axis=1) > 0)

    def known_only(self) -> "Dataset":
        """Each sentence with an unknown word gives way to one as long, from its source, without.

        Just dropping them would favour short sentences. One with few such stand-ins stays.
        """
        known = self.rows.sums((self.rows.ids == UNKNOWN).astype(np.int32)) == 0
        kinds = self.groups.astype(np.int64) * (self.rows.lengths.max() + 1) + self.rows.lengths
        stand_ins = np.flatnonzero(known)[np.argsort(kinds[known], kind="stable")]
        first, last = (np.searchsorted(kinds[stand_ins], kinds, side) for side in ("left", "right"))
        rows = np.arange(len(self))
        swap = ~known & (last - first >= FEWEST_STAND_INS)
        rows[swap] = stand_ins[first[swap] + rows[swap] % (last - first)[swap]]
        return self.take(rows)

    def batch(self, rows: np.ndarray) -> Batch:
        batch = {"tokens": self.rows.padded(rows, self.vocabulary.width)}
        if self.vocabulary.labels:
            batch["labels"] = self.vocabulary.labels.one_hot(self.labels[rows])
        if self.inputs is not None and self.vocabulary.inputs is not None:
            batch["inputs"] = self.inputs.padded(rows, self.vocabulary.inputs.width)
        return batch

    def chunks(self, size: int) -> list[Batch]:
        """Every sentence once, in order."""
        rows = np.arange(len(self))
        return [self.batch(rows[first : first + size]) for first in range(0, len(self), size)]


def stream(seed: int, name: str, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode()), *numbers])


class Shuffler:
    """Deals the groups in turn, each from its own order that is new every epoch."""

    def __init__(self, dataset: Dataset, batch_size: int, seed: int, name: str) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        groups = [np.flatnonzero(dataset.groups == group) for group in np.unique(dataset.groups)]
        self.sizes = [len(members) for members in groups]

        @functools.lru_cache(2 * len(groups))
        def order(group: int, epoch: int) -> np.ndarray:
            return stream(seed, f"{name} order", group, epoch).permutation(groups[group])

        self.order = order

    def __call__(self, step: int) -> Batch:
        return self.dataset.batch(self.rows(step))

    def rows(self, step: int) -> np.ndarray:
        places = np.arange(step * self.batch_size, (step + 1) * self.batch_size)
        turns, groups = np.divmod(places, len(self.sizes))
        epochs, within = np.divmod(turns, np.take(self.sizes, groups))
        rows = np.empty(self.batch_size, np.int64)
        for group, epoch in set(zip(groups.tolist(), epochs.tolist(), strict=True)):
            chosen = (groups == group) & (epochs == epoch)
            rows[chosen] = self.order(group, epoch)[within[chosen]]
        return rows
