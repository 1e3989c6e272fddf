"""The tokens that scores count and that copies are found by. They are the same for any model."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import regex

from textgan_tf.data.text import Text, Tokens

CLITIC = r"(?i:n't|'(?:s|re|ve|ll|d|m))(?!\w)"
WORD = regex.compile(
    rf"""
    (?:\p{{L}}\.){{2,}} (?!\w)                      # u.s.
    | {CLITIC}
    | \w+? (?={CLITIC})
    | \w+ (?: (?: - | (?<=\d)[.,:](?=\d) | (?!{CLITIC})(?<![nN](?='[tT]\b))' ) \w+ )*
    | \.\.+ | --+ | (?=\S)\X
    """,
    regex.VERBOSE,
)
CHARACTER = regex.compile(r"\X")
_APOSTROPHE = regex.compile(r"’(?<=\w’)(?=\w)")
# Scripts that are written without spaces, and the mean length in code points above which their
# tokens cannot be words. The second group writes vowels and tones as code points of their own.
_UNSPACED = (
    (regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]"), 3.5),
    (regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"), 10),
)


@dataclass(frozen=True)
class ScoreTokenizer:
    """Cuts `Text` into words and marks, at spaces, or into characters. It cannot be undone."""

    kind: str = "word"
    keep_case: bool = False

    @classmethod
    def named(cls, tokens: str, keep_case: bool = False) -> "ScoreTokenizer":
        """For a value of `--tokens`. Subwords are scored as the words that they spell."""
        return cls("word" if tokens == "wordpiece" else tokens, keep_case)

    def __str__(self) -> str:
        return f"{self.kind},{'cased' if self.keep_case else 'lower'}"

    def __call__(self, text: Text) -> Tokens:
        if self.kind == "char":
            return Tokens.of(CHARACTER.findall(self._cased(line)) for line in text.lines())
        return text.cut(self._words if self.kind == "word" else lambda chunk: [self._cased(chunk)])

    def _cased(self, text: str) -> str:
        return text if self.keep_case else unicodedata.normalize("NFC", text.lower())

    def _words(self, chunk: str) -> list[str]:
        chunk = self._cased(chunk)
        if chunk.isascii() and chunk.isalpha():
            return [chunk]
        if chunk[-1] in ",.;:!?" and chunk.isascii() and chunk[:-1].isalpha():
            return [chunk[:-1], chunk[-1]]
        return WORD.findall(_APOSTROPHE.sub("'", chunk) if "’" in chunk else chunk)


def is_unspaced(text: Text) -> bool:
    """Whether most of it is in a script such as Chinese or Thai, without spaces between words."""
    sample = ScoreTokenizer()(text.spread(1000))
    tokens = [sample.words[token] for token in sample.rows.ids]
    for script, longest_mean in _UNSPACED:
        lengths = [len(token) for token in tokens if script.match(token)]
        if sum(lengths) > 0.5 * sum(map(len, tokens)) and np.mean(lengths) > longest_mean:
            return True
    return False
