"""What a tokenizer is."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from textgan_tf.data import SPECIALS, UNKNOWN
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.text import Text, Tokens


@dataclass(frozen=True)
class Tokenizer:
    """Turns lines into token ids, and ids into lines.

    Ids 0, 1 and 2 are padding, the end and the unknown token. `words[i]` has id `i + 3`. The
    fields of a subclass are all that a run folder keeps of it, so they must suit JSON.
    """

    name: ClassVar[str]
    words: list[str]
    lowercase: bool = False

    @classmethod
    def learn(
        cls,
        text: Text,
        size: int,
        longest: float = math.inf,
        lowercase: bool = False,
        keep_case: bool = False,
    ) -> tuple[Self, Ragged]:
        """A tokenizer with a vocabulary of about `size`, and `text` encoded by it.

        Lines of more than `longest` pieces will not be trained on, so they do not count.
        """
        raise NotImplementedError

    def extended(self, text: Text, size: int, longest: float = math.inf) -> Self:
        """With those of about `size` tokens of `text` that it lacks. Every id stays as it was."""
        return self

    def split(self, text: Text) -> Tokens:
        """The pieces of each line, before they are looked up."""
        raise NotImplementedError

    def look_up(self, pieces: Sequence[str]) -> Ragged:
        """The ids of each piece: one, unless a subclass says otherwise."""
        return Ragged.of([[self.ids.get(piece, UNKNOWN)] for piece in pieces])

    def decode(self, ids: np.ndarray, prefix: str = "") -> list[str]:
        """A line for each row of (rows, time) ids. Special tokens write nothing.

        With a `prefix`, each row begins with `encode_prefix(prefix)`, and each line with the
        prefix as it was typed.
        """
        raise NotImplementedError

    def encode(self, text: Text) -> Ragged:
        """The ids of each line, without an end token."""
        return self.encode_pieces(self.split(text))

    def encode_pieces(self, pieces: Tokens) -> Ragged:
        return pieces.rows.expand(self.look_up(pieces.words))

    def encode_prompt(self, text: Text) -> Ragged:
        """As `encode`, for lines that someone has typed for the model to read."""
        return self.encode(text)

    def encode_prefix(self, prefix: str) -> np.ndarray:
        """The ids of the start of a line."""
        return self.encode_prompt(Text.from_lines([prefix])).ids

    def show(self, token: int) -> str:
        """One token, for a label in a figure."""
        return self.words[token - SPECIALS]

    def unknown_words(self, text: Text) -> tuple[np.ndarray, np.ndarray]:
        """For each line: how many unknown tokens it has, and the nats that spelling them costs.

        The unknown token stands for every rare word, so its probability alone would make
        gibberish the likeliest text. Spelling is by the vocabulary's own character frequencies.
        """
        pieces = self.split(text)
        table = self.look_up(pieces.words)
        counts = table.sums((table.ids == UNKNOWN).astype(np.int64))
        letters = Counter("".join(f"{word.lower()} " for word in self.words))
        total = letters.total() + len(letters) + 1
        nats = np.zeros(len(pieces.words))
        for place in np.flatnonzero(counts):
            spelled = [c for c in f"{pieces.words[place].lower()} " if c.isprintable()]
            nats[place] = sum(math.log(total / (letters[letter] + 1)) for letter in spelled)
        return pieces.rows.sums(counts[pieces.rows.ids]), pieces.rows.sums(nats[pieces.rows.ids])

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name} | asdict(self)

    def __len__(self) -> int:
        return SPECIALS + len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, SPECIALS)}


def piece_counts(pieces: Tokens, longest: float) -> dict[str, int]:
    """How often each piece occurs in the lines that are short enough, or in all if none is."""
    fits = pieces.rows.lengths <= longest
    counts = (pieces if fits.all() or not fits.any() else pieces.take(fits)).counts()
    return {
        piece: count for piece, count in zip(pieces.words, counts.tolist(), strict=True) if count
    }


def commonest(counts: Mapping[str, float]) -> list[str]:
    """The keys that occur, the commonest first, and ties in alphabetical order."""
    return sorted((key for key in counts if counts[key]), key=lambda key: (-counts[key], key))
