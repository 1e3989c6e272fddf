"""Many sentences, held compactly: each distinct string once, and rows of ids that point to them."""

import hashlib
import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import regex

from textgan_tf.data.ragged import ROWS_PER_BLOCK, Ragged

_INVISIBLE = regex.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\u200b\ud800-\udfff]")


@dataclass(frozen=True)
class Tokens:
    """Sentences as tokens. The ids of `rows` are places in `words`."""

    words: list[str]
    rows: Ragged

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        index: dict[str, int] = defaultdict(itertools.count().__next__)
        parts, remaining = [], iter(sentences)
        while block := list(itertools.islice(remaining, ROWS_PER_BLOCK // 100)):
            ids = np.fromiter(map(index.__getitem__, itertools.chain(*block)), np.int32)
            parts.append(Ragged(ids, np.fromiter(map(len, block), np.int32)))
        return cls(list(index), Ragged.concatenate(parts))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        joined = Tokens.of([part.words for part in parts])
        tables = np.split(joined.rows.ids, joined.rows.starts[1:])
        rows = [Ragged(t[p.rows.ids], p.rows.lengths) for t, p in zip(tables, parts, strict=False)]
        return cls(joined.words, Ragged.concatenate(rows))

    def take(self, rows: np.ndarray) -> Self:
        """The sentences at these indices, or under this mask."""
        return type(self)(self.words, self.rows.take(rows))

    def spread(self, count: int) -> Self:
        """Up to `count` sentences, evenly spaced."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(int))

    def shuffled(self) -> Self:
        """In an order that looks random, and is the same every time."""
        return self.take(np.argsort(scramble(np.arange(len(self), dtype=np.uint64))))

    def counts(self) -> np.ndarray:
        """How often each of `words` occurs."""
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.rows.ids, 1)
        return counts

    def compact(self) -> Self:
        """Without the `words` that no sentence uses."""
        used = self.counts() > 0
        if used.all():
            return self
        places = (np.cumsum(used) - 1).astype(np.int32)
        words = list(itertools.compress(self.words, used.tolist()))
        return type(self)(words, Ragged(places[self.rows.ids], self.rows.lengths))

    def cut(self, split: Callable[[str], Sequence[str]]) -> "Tokens":
        """Each token cut into smaller ones. `split` is called once for each distinct token."""
        whole = self.compact()
        parts = Tokens.of(map(split, whole.words))
        return Tokens(parts.words, whole.rows.expand(parts.rows))

    def sentences(self) -> list[list[str]]:
        tokens = map(self.words.__getitem__, self.rows.ids.tolist())
        return [list(itertools.islice(tokens, length)) for length in self.rows.lengths.tolist()]

    @cached_property
    def word_hashes(self) -> np.ndarray:
        digests = b"".join(hashlib.blake2b(w.encode(), digest_size=8).digest() for w in self.words)
        return np.frombuffer(digests, "<u8")

    @cached_property
    def hashes(self) -> np.ndarray:
        """64 bits for each sentence that depend on its tokens alone. Run folders store them."""
        word_hashes, hashes = self.word_hashes, [np.zeros(0, np.uint64)]
        for block in self.rows.blocks():
            salts = scramble(np.arange(block.lengths.max(), dtype=np.uint64))[block.positions()]
            hashes.append(block.sums(scramble(word_hashes[block.ids] ^ salts)))
        return np.concatenate(hashes)


class Text(Tokens):
    """Lines as they were typed. A token here is whatever lies between spaces."""

    @classmethod
    def from_lines(cls, lines: Iterable[str]) -> "Text":
        """One sentence for each line, blank ones included."""
        return cls.of(clean(line).split() for line in lines)

    def lines(self) -> list[str]:
        return [" ".join(sentence) for sentence in self.sentences()]


def clean(line: str) -> str:
    """In NFC, and without control characters, which tokenizers are then free to use as marks."""
    visible = line if line.rstrip("\n").isprintable() else _INVISIBLE.sub("", line)
    return unicodedata.normalize("NFC", visible)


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
