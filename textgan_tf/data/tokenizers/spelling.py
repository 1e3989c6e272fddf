"""How a token carries its spacing and its letter case.

Tokens are joined by spaces, except where one has GLUE on that side: `AT&T` is `AT`, `~&~`, `T`
(writing ~ for GLUE). A word is listed once, in its commonest spelling, and a marker after it asks
for another: `STOP` is `stop`, UPPER. These marks are control characters, which no `Text` holds.
"""

from dataclasses import dataclass

import regex

GLUE = "\b"
MARKERS = TITLE, UPPER, LOWER = "\x0e", "\x0f", "\x10"
FIRST = "\x02"  # before the piece that is the first word of its line; never in a vocabulary

_WORD_CHARACTER = regex.compile(r"\w")
_FIRST_LETTER = regex.compile(r"(?<=^\W*)\p{L}")


def has_word(piece: str) -> bool:
    return piece[:1].isalpha() or bool(_WORD_CHARACTER.search(piece))


@dataclass(frozen=True)
class Casing:
    """The case habits of a corpus.

    Args:
        capitalises: Whether a line's first word gets a capital without a marker.
        turkish: Whether i and ı are the lower case of İ and I.
    """

    capitalises: bool = False
    turkish: bool = False

    def lower(self, word: str) -> str:
        return (word.replace("I", "ı") if self.turkish else word).replace("İ", "i").lower()

    def upper(self, word: str) -> str:
        return (word.replace("i", "İ") if self.turkish else word).upper()

    def title(self, word: str) -> str:
        return _FIRST_LETTER.sub(lambda letter: self.upper(letter[0]), self.lower(word), count=1)

    def key(self, piece: str) -> str:
        """What all the spellings of a word share. It is as long as the word."""
        return self.lower(piece).replace("’", "'").replace("ς", "σ")

    def spell(self, word: str, marker: str = "", is_first: bool = False) -> str:
        """How a vocabulary's `word` is written."""
        if marker:
            return {TITLE: self.title, UPPER: self.upper, LOWER: self.lower}[marker](word)
        return self.title(word) if is_first and self.capitalises and word.islower() else word


def glued(pieces: list[str]) -> list[str]:
    """The pieces of something without spaces. The marks take the GLUE, and the words stay bare."""
    if len(pieces) == 2 and pieces[0].isalpha() and pieces[1] in ",.;:!?":  # most, quickly
        return [pieces[0], GLUE + pieces[1]]
    is_word = [*map(has_word, pieces), False]
    opening = is_word.index(True) if True in is_word else 0
    result = [piece + GLUE for piece in pieces[:opening]] + pieces[opening : opening + 1]
    for place in range(opening + 1, len(pieces)):
        if is_word[place]:
            result.append(GLUE * is_word[place - 1] + pieces[place])
        else:
            result.append(GLUE + pieces[place] + GLUE * is_word[place + 1])
    return result
