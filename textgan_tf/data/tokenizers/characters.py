"""A token for each character, with its combining marks. The space is one too."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from textgan_tf.data import SPECIALS
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.text import Text, Tokens, clean
from textgan_tf.data.tokenizers.base import Tokenizer, commonest, piece_counts
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer


@dataclass(frozen=True)
class Characters(Tokenizer):
    name = "char"

    @classmethod
    def learn(
        cls,
        text: Text,
        size: int,
        longest: float = math.inf,
        lowercase: bool = False,
        keep_case: bool = False,
    ) -> tuple[Self, Ragged]:
        pieces = cls([], lowercase).split(text)
        tokenizer = cls(commonest(piece_counts(pieces, longest))[:size], lowercase)
        return tokenizer, tokenizer.encode_pieces(pieces)

    def extended(self, text: Text, size: int, longest: float = math.inf) -> Self:
        found = self.learn(text, size, longest, self.lowercase)[0].words
        return dataclasses.replace(self, words=list(dict.fromkeys(self.words + found)))

    def split(self, text: Text) -> Tokens:
        return ScoreTokenizer("char", keep_case=not self.lowercase)(text)

    def encode_prefix(self, prefix: str) -> np.ndarray:
        ids = super().encode_prefix(prefix)
        ends_a_word = len(ids) and prefix[-1].isspace() and " " in self.ids
        return np.append(ids, self.ids[" "]) if ends_a_word else ids

    def decode(self, ids: np.ndarray, prefix: str = "") -> list[str]:
        spellings = np.array([""] * SPECIALS + self.words, object)
        rest = spellings[ids[:, len(self.encode_prefix(prefix)) if prefix else 0 :]]
        return [" ".join((clean(prefix) + "".join(row)).split()) for row in rest.tolist()]
