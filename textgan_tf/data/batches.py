"""Encoded sentences, and their order in training: a pure function of seed, stream and step."""

import functools
import zlib
from dataclasses import dataclass

import numpy as np

from textgan_tf.data import UNKNOWN
from textgan_tf.data.examples import Examples
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.vocabulary import Vocabulary

Batch = dict[str, np.ndarray]
FEWEST_STAND_INS = 5


@dataclass(frozen=True)
class Dataset:
    """Sentences as token ids.

    A batch of it has "tokens" (batch, time), and where they apply one-hot "labels" and the
    "inputs" of pairs.
    """

    vocabulary: Vocabulary
    rows: Ragged
    groups: np.ndarray  # which source each sentence is from
    labels: np.ndarray  # (sentences, attributes)
    inputs: Ragged | None = None  # the other sentence of each pair
    equal_shares: bool = False  # whether each source fills an equal share of a batch

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, examples: Examples, vocabulary: Vocabulary) -> "Dataset":
        labels = vocabulary.labels.numbered(examples.columns, len(examples))
        rows, inputs = vocabulary.tokenizer.encode(examples.text), None
        if examples.inputs is not None and vocabulary.inputs is not None:
            inputs = vocabulary.inputs.tokenizer.encode(examples.inputs)
        return cls(vocabulary, rows, examples.groups, labels, inputs)

    def take(self, rows: np.ndarray) -> "Dataset":
        if rows.dtype == bool and rows.all():
            return self
        inputs = None if self.inputs is None else self.inputs.take(rows)
        taken = (self.rows.take(rows), self.groups[rows], self.labels[rows], inputs)
        return Dataset(self.vocabulary, *taken, self.equal_shares)

    def fits(self) -> np.ndarray:
        """Which sentences are short enough for a batch."""
        fits = self.rows.lengths <= self.vocabulary.longest
        if self.inputs is not None and self.vocabulary.inputs is not None:
            fits &= self.inputs.lengths <= self.vocabulary.inputs.longest
        return fits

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
        vocabulary = self.vocabulary
        batch = {"tokens": self.rows.padded(rows, vocabulary.sequence_length)}
        if vocabulary.labels:
            batch["labels"] = vocabulary.labels.layout.one_hot(self.labels[rows])
        if self.inputs is not None and vocabulary.inputs is not None:
            batch["inputs"] = self.inputs.padded(rows, vocabulary.inputs.sequence_length)
        return batch

    def chunks(self, size: int) -> list[Batch]:
        """Every sentence once, in order."""
        rows = np.arange(len(self))
        return [self.batch(rows[first : first + size]) for first in range(0, len(self), size)]


def stream(seed: int, name: str, *numbers: int) -> np.random.Generator:
    """Random numbers that depend on these arguments alone."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), *numbers])


class BatchSampler:
    """The batch of each step. Every epoch has a new order; with equal shares, each source has."""

    def __init__(self, dataset: Dataset, batch_size: int, seed: int, name: str) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        owners = dataset.groups * dataset.equal_shares
        groups = [np.flatnonzero(owners == group) for group in np.unique(owners)]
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


class GameSampler:
    """Batches for two players, each with its own sentences: "tokens" and "discriminator_tokens".

    All the sentences of a step have the same labels, so that features are matched within each.
    The discriminator's batch changes every `period` steps.
    """

    def __init__(
        self, data: Dataset, batch_size: int, seed: int, name: str, period: int, known_only: bool
    ) -> None:
        labels = data.vocabulary.labels
        self.seed, self.name, self.period, self.samplers = seed, name, period, []
        combinations, shares = labels.layout.combination(data.labels), []
        for combination in np.unique(combinations[combinations >= 0]).tolist():
            part = data.take(combinations == combination)
            part = part.known_only() if known_only else part
            players = ("generator", "discriminator")
            self.samplers.append(
                [BatchSampler(part, batch_size, seed, f"{name} {p}") for p in players]
            )
            shares.append(labels.shares[combination])
        self.shares = np.divide(shares, sum(shares))

    def __call__(self, step: int) -> Batch:
        rng = stream(self.seed, f"{self.name} labels", step)
        ours, theirs = self.samplers[rng.choice(len(self.samplers), p=self.shares)]
        return ours(step) | {"discriminator_tokens": theirs(step // self.period)["tokens"]}
