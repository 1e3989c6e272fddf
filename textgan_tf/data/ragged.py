"""Rows of ids of different lengths, in two flat arrays."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textgan_tf.data import END, PAD

ROWS_PER_BLOCK = 20_000  # large texts are worked on in blocks, to keep temporary arrays small


@dataclass(frozen=True)
class Ragged:
    """Rows of ids, laid end to end."""

    ids: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return cls(ids, np.fromiter(map(len, rows), np.int32))

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> "Ragged":
        empty = np.zeros(0, np.int32)
        ids, lengths = [part.ids for part in parts], [part.lengths for part in parts]
        return cls(np.concatenate([empty, *ids]), np.concatenate([empty, *lengths]))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def positions(self) -> np.ndarray:
        """Each id's place in its row."""
        return np.arange(len(self.ids)) - np.repeat(self.starts, self.lengths)

    def blocks(self) -> Iterator["Ragged"]:
        for first in range(0, len(self), ROWS_PER_BLOCK):
            lengths = self.lengths[first : first + ROWS_PER_BLOCK]
            yield Ragged(self.ids[self.starts[first] :][: lengths.sum()], lengths)

    def take(self, rows: np.ndarray) -> "Ragged":
        """The rows at these indices, or under this mask."""
        lengths = self.lengths[rows]
        if rows.dtype == bool:
            return Ragged(self.ids[np.repeat(rows, self.lengths)], lengths)
        shift = self.starts[rows] - (np.cumsum(lengths) - lengths)
        return Ragged(self.ids[np.arange(lengths.sum()) + np.repeat(shift, lengths)], lengths)

    def expand(self, table: "Ragged") -> "Ragged":
        """Each id replaced by its row of `table`."""

        def expanded(block: Ragged) -> Ragged:
            parts = table.take(block.ids)
            return Ragged(parts.ids, block.sums(parts.lengths))

        return Ragged.concatenate([expanded(block) for block in self.blocks()])

    def padded(self, rows: np.ndarray, length: int) -> np.ndarray:
        """A (rows, length) array: the ids, cut to fit, then END, then PAD."""
        lengths = np.minimum(self.lengths[rows], length - 1)
        inside = np.arange(length) < lengths[:, None]
        batch = np.full(inside.shape, PAD, np.int32)
        batch[inside] = self.ids[(self.starts[rows][:, None] + np.arange(length))[inside]]
        batch[np.arange(len(lengths)), lengths] = END
        return batch

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up one value for each id over each row."""
        totals = np.concatenate([np.zeros(1, values.dtype), np.cumsum(values, dtype=values.dtype)])
        return totals[self.starts + self.lengths] - totals[self.starts]
