"""Subwords, learned by tensorflow-text and cut by keras-nlp."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from textgan_tf import backend
from textgan_tf.data import SPECIALS, UNKNOWN
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.text import Text, Tokens
from textgan_tf.data.tokenizers.base import piece_counts
from textgan_tf.data.tokenizers.spelling import FIRST, GLUE
from textgan_tf.data.tokenizers.words import Words

CONTINUES = "##"  # no word starts so, since "#" is a token of its own
_LEARNER = "tensorflow_text.tools.wordpiece_vocab.wordpiece_tokenizer_learner_lib"


@dataclass(frozen=True)
class WordPieces(Words):
    """Words are cut without regard to case. Each subword then keeps its case as a word would."""

    name = "wordpiece"
    subwords: list[str] = field(default_factory=list)

    def fitted(self, pieces: Tokens, size: int, longest: float) -> tuple[Self, Ragged]:
        counts = Counter[str]()
        for piece, count in piece_counts(pieces, longest).items():
            counts[self.key(piece.strip(FIRST + GLUE))] += count
        learner = backend.text_library(_LEARNER, "--tokens wordpiece")
        limits = {"lower_thresh": 2, "upper_thresh": max(counts.values()) + 2}
        subwords = learner.learn(
            counts.most_common(), size, [], **limits, max_unique_chars=size // 4
        )
        cutting = dataclasses.replace(self, subwords=list(dict.fromkeys(subwords)))
        subword_pieces = cutting.cut_further(pieces)
        fitted = Words.fitted(cutting, subword_pieces, size, longest)[0]
        # Subwords that the training text never needs still spell new words.
        keys = set(map(self.key, fitted.words))
        others = (subword.replace(CONTINUES, GLUE, 1) for subword in cutting.subwords)
        words = fitted.words + [word for word in others if self.key(word) not in keys]
        tokenizer = dataclasses.replace(cutting, words=words)
        return tokenizer, tokenizer.encode_pieces(subword_pieces)

    def split(self, text: Text) -> Tokens:
        return self.cut_further(self.whole_words(text))

    def cut_further(self, whole: Tokens) -> Tokens:
        keys = [self.key(piece.strip(FIRST + GLUE)) for piece in whole.words]
        table = Tokens([""] * SPECIALS + self.subwords, cut_words(keys, self.subwords))
        cuts = dict(zip(whole.words, table.sentences(), strict=True))
        return whole.cut(lambda piece: _as_typed(piece, cuts[piece]))


def _as_typed(piece: str, subwords: list[str]) -> list[str]:
    """`piece`, cut where the `subwords` of its key meet."""
    lead = len(piece) - len(piece.lstrip(FIRST + GLUE))
    lengths = (len(subword.removeprefix(CONTINUES)) for subword in subwords[:-1])
    bounds = [0, *(lead + end for end in itertools.accumulate(lengths)), len(piece)]
    return [GLUE * (start > 0) + piece[start:end] for start, end in itertools.pairwise(bounds)]


def cut_words(words: Sequence[str], subwords: Sequence[str]) -> Ragged:
    """The ids of each word's longest subwords; the unknown token if they cannot spell it."""
    if not words:
        return Ragged.of([])
    specials = [f"special {number}" for number in range(SPECIALS)]  # no token holds a space
    tokenizer = backend.text_library(
        "keras_nlp", "--tokens wordpiece"
    ).tokenizers.WordPieceTokenizer(
        [*specials, *subwords], split=False, oov_token=specials[UNKNOWN]
    )
    return Ragged.of([np.ravel(row).tolist() for row in tokenizer([[word] for word in words])])
