"""Many tokenized sentences, held in a few flat arrays."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textgan_tf.data import END, PAD
from textgan_tf.data.tokenize import BREAK, Tokenizer

LINES_PER_BLOCK = 20_000


@dataclass(frozen=True)
class Ragged:
    """Rows of token ids, laid end to end."""

    ids: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def positions(self) -> np.ndarray:
        """Each token's place in its row."""
        return np.arange(len(self.ids)) - np.repeat(self.starts, self.lengths)

    def take(self, rows: np.ndarray) -> "Ragged":
        """The rows at these indices, or under this mask."""
        lengths = self.lengths[rows]
        if rows.dtype == bool:
            return Ragged(self.ids[np.repeat(rows, self.lengths)], lengths)
        shift = self.starts[rows] - (np.cumsum(lengths) - lengths)
        return Ragged(self.ids[np.arange(lengths.sum()) + np.repeat(shift, lengths)], lengths)

    def padded(self, rows: np.ndarray, width: int) -> np.ndarray:
        """A (rows, width) array: the tokens, cut to fit, then END, then PAD."""
        lengths = np.minimum(self.lengths[rows], width - 1)
        inside = np.arange(width) < lengths[:, None]
        batch = np.full(inside.shape, PAD, np.int32)
        batch[inside] = self.ids[(self.starts[rows][:, None] + np.arange(width))[inside]]
        batch[np.arange(len(lengths)), lengths] = END
        return batch

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up one value per token over each row."""
        totals = np.concatenate([np.zeros(1, values.dtype), np.cumsum(values, dtype=values.dtype)])
        return totals[self.starts + self.lengths] - totals[self.starts]


@dataclass(frozen=True)
class Text:
    """Sentences whose ids point into their own list of words."""

    words: list[str]
    rows: Ragged

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def from_lines(cls, lines: Iterable[str], tokenizer: Tokenizer) -> "Text":
        """One sentence for each line, blank ones included."""
        index: dict[str, int] = defaultdict(itertools.count().__next__, {BREAK: -1})
        ids, lengths = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        remaining = iter(lines)
        while block := list(itertools.islice(remaining, LINES_PER_BLOCK)):
            tokens = tokenizer.split_lines(block)
            found = np.fromiter(map(index.__getitem__, tokens), np.int32, len(tokens))
            ids.append(found[found >= 0])
            lengths.append(np.diff(np.flatnonzero(found < 0), prepend=-1).astype(np.int32) - 1)
        return cls(list(index)[1:], Ragged(np.concatenate(ids), np.concatenate(lengths)))

    @classmethod
    def concatenate(cls, texts: Sequence["Text"]) -> "Text":
        index: dict[str, int] = defaultdict(itertools.count().__next__)
        ids = [np.array([index[w] for w in text.words], np.int32)[text.rows.ids] for text in texts]
        lengths = np.concatenate([text.rows.lengths for text in texts])
        return cls(list(index), Ragged(np.concatenate(ids), lengths))

    def take(self, rows: np.ndarray) -> "Text":
        return Text(self.words, self.rows.take(rows))

    def spread(self, count: int) -> "Text":
        """Up to `count` sentences, evenly spaced."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(int))

    def sentences(self) -> list[list[str]]:
        tokens = iter([self.words[token] for token in self.rows.ids.tolist()])
        return [list(itertools.islice(tokens, length)) for length in self.rows.lengths.tolist()]

    @cached_property
    def hashes(self) -> np.ndarray:
        """64 bits for each sentence that depend on its tokens alone. Run folders store them."""
        digests = b"".join(hashlib.blake2b(w.encode(), digest_size=8).digest() for w in self.words)
        word_hashes = np.frombuffer(digests, "<u8")
        hashes = [np.zeros(0, np.uint64)]
        for first in range(0, len(self), LINES_PER_BLOCK):
            block = self.rows.take(np.arange(first, min(first + LINES_PER_BLOCK, len(self))))
            salts = scramble(block.positions().astype(np.uint64))
            hashes.append(block.sums(scramble(word_hashes[block.ids] ^ salts)))
        return np.concatenate(hashes)


def scramble(values: np.ndarray) -> np.ndarray:
    """SplitMix64's mixing function."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def is_among(hashes: np.ndarray, sorted_hashes: np.ndarray) -> np.ndarray:
    return np.searchsorted(sorted_hashes, hashes, "right") > np.searchsorted(sorted_hashes, hashes)
