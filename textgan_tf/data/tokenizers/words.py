"""Words and marks, with their spacing and case, so that a line comes back as it was typed."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import regex

from textgan_tf.data import SPECIALS, UNKNOWN
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.text import Text, Tokens, clean
from textgan_tf.data.tokenizers.base import Tokenizer, commonest, piece_counts
from textgan_tf.data.tokenizers.spelling import FIRST, GLUE, MARKERS, Casing, glued, has_word

_UNIT = r"(?:\d(?:[.,:]\d)+|\w)"
_CONTRACTION = regex.compile(r"(?i).(?:n't|'(?:s|re|ve|ll|d|m))$")
_POSSESSIVE = regex.compile(r"(?i)(.*\w)(['’]s)")
_TURKISH = regex.compile("[ıİ]")

Forms = dict[tuple[str, bool], int]  # counts, by a piece as typed and whether it began its line


@dataclass(frozen=True)
class Words(Tokenizer):
    """See `spelling` for how tokens carry spacing and case.

    A contraction is one token, so that a model cannot write `willn't`. Contractions and further
    spellings (`iPhone` beside `iphone`, a comma with a space before it) do not count against the
    vocabulary's size, and are kept if they are as common as its rarest word.
    """

    name = "word"
    # Without look-arounds, so that an exported model can run it too.
    pattern: ClassVar[str] = rf"(?:\p{{L}}\.){{2,}}|{_UNIT}(?:[-'’]?{_UNIT})*|\.\.+|--+|\X"
    keep_case: bool = False
    turkish: bool = False
    capitals: float = 0.0  # the share of the training lines that begin with a capital

    @classmethod
    def learn(
        cls,
        text: Text,
        size: int,
        longest: float = math.inf,
        lowercase: bool = False,
        keep_case: bool = False,
    ) -> tuple[Self, Ragged]:
        sample = text.spread(5000).sentences()
        dotted = [bool(_TURKISH.search(chunk)) for line in sample for chunk in line]
        starts = [next(filter(str.isalpha, "".join(line[:2])), "") for line in sample]
        upper, lower = sum(map(str.isupper, starts)), sum(map(str.islower, starts))
        capitals = 0.0 if lowercase or keep_case else round(upper / max(upper + lower, 1), 3)
        blank = cls([], lowercase, keep_case, bool(np.mean(dotted) > 0.05), capitals)
        return blank.fitted(blank.whole_words(text), size, longest)

    def fitted(self, pieces: Tokens, size: int, longest: float) -> tuple[Self, Ragged]:
        """This tokenizer with the vocabulary of `pieces`, and their ids."""
        forms: dict[str, Forms] = defaultdict(dict)
        for piece, count in piece_counts(pieces, longest).items():
            typed = piece.removeprefix(FIRST)
            forms[self.key(typed)][typed, typed != piece] = count
        totals: Counter[str] = Counter()
        for key, counts in forms.items():
            if "'" not in key or not _CONTRACTION.search(key):
                totals[key] += sum(counts.values())
            elif owner := _POSSESSIVE.fullmatch(key):
                totals[owner[1]] += sum(counts.values())
        ranked = commonest(totals)
        cutoff = totals[ranked[size]] + 1 if len(ranked) > size else 1
        contractions = self._contractions(forms, cutoff)
        kept = [key for key in dict.fromkeys(ranked[:size] + contractions) if forms.get(key)]
        tokenizer = dataclasses.replace(self, words=self._spellings(kept, forms, cutoff, size))
        return tokenizer, tokenizer.encode_pieces(pieces)

    def extended(self, text: Text, size: int, longest: float = math.inf) -> Self:
        found = Words.fitted(self, self.split(text), size, longest)[0].words
        return dataclasses.replace(self, words=list(dict.fromkeys(self.words + found)))

    def _contractions(self, forms: dict[str, Forms], cutoff: int) -> list[str]:
        """Those that are common. The counts of a rarer possessive move to its two parts."""
        common = {}
        for key in [key for key in forms if "'" in key and _CONTRACTION.search(key)]:
            if (total := sum(forms[key].values())) >= cutoff:
                common[key] = total
            elif _POSSESSIVE.fullmatch(key):
                for (typed, is_first), count in forms[key].items():
                    for form in ((typed[:-2], is_first), (GLUE + typed[-2:], False)):
                        counts = forms[self.key(form[0])]
                        counts[form] = counts.get(form, 0) + count
                common[f"{GLUE}'s"] = cutoff
        return commonest(common)

    def _spellings(
        self, keys: list[str], forms: dict[str, Forms], cutoff: int, size: int
    ) -> list[str]:
        """Each key's usual spelling, the markers that are needed, and further spellings."""
        casing, words, markers = self.casing, [], set()
        allowed = () if self.keep_case else MARKERS
        irregular: Counter[str] = Counter()
        for key in keys:
            votes: dict[str, float] = defaultdict(float)
            for (typed, is_first), count in forms[key].items():
                # A capital at the start of a line says next to nothing about the word.
                is_forced = is_first and casing.capitalises and typed == casing.title(typed)
                votes[casing.lower(typed) if is_forced else typed] += count / 1e9**is_forced
            words.append(commonest(votes)[0])
            for (typed, is_first), count in forms[key].items():
                fitting = (
                    m for m in ("", *allowed) if casing.spell(words[-1], m, is_first) == typed
                )
                if (marker := next(fitting, None)) is None:
                    irregular[typed] += count
                    marker = "" if casing.spell(typed, "", is_first) == typed else MARKERS[-1]
                markers.add(marker)
        further = [typed for typed in commonest(irregular) if irregular[typed] >= cutoff]
        return [*words, *further[: max(size // 4, 100)], *sorted(markers - {""})]

    @cached_property
    def casing(self) -> Casing:
        return Casing(self.capitals > 0.5, self.turkish)

    def key(self, piece: str) -> str:
        """What all the spellings of a word, or all the spacings of a mark, have in common."""
        bare = piece if GLUE not in piece or has_word(piece) else piece.strip(GLUE)
        return bare.replace("’", "'") if self.keep_case else self.casing.key(bare)

    def split(self, text: Text) -> Tokens:
        return self.whole_words(text)

    def whole_words(self, text: Text) -> Tokens:
        return _with_first_words_marked(text).cut(self._pieces)

    def _pieces(self, chunk: str) -> list[str]:
        typed = chunk.removeprefix(FIRST)
        bare = self.casing.lower(typed) if self.lowercase else typed
        pieces = [bare] if bare.isalpha() else self._compiled.findall(bare)
        pieces = glued(pieces) if len(pieces) > 1 else pieces
        if typed != chunk:
            place = next(place for place, piece in enumerate(pieces) if has_word(piece))
            pieces[place] = FIRST + pieces[place]
        return pieces

    @cached_property
    def _compiled(self) -> regex.Pattern:
        return regex.compile(self.pattern)

    def look_up(self, pieces: Sequence[str]) -> Ragged:
        return Ragged.of([self._ids_of(piece) for piece in pieces])

    def _ids_of(self, piece: str) -> list[int]:
        typed = piece.removeprefix(FIRST)
        if spellings := self._by_key.get(self.key(typed)):
            for marker in ("", *self.markers):
                for word in spellings:
                    if self.casing.spell(word, marker, typed != piece) == typed:
                        return [self.ids[token] for token in (word, marker) if token]
            return [self.ids[spellings[0]]]
        if (
            piece[-1] in "sS"
            and (parts := _POSSESSIVE.fullmatch(piece))
            and self.key(GLUE + parts[2]) in self._by_key
        ):
            return self._ids_of(parts[1]) + self._ids_of(GLUE + parts[2])
        return [UNKNOWN]

    @cached_property
    def markers(self) -> list[str]:
        """Those that the training text needed."""
        return [marker for marker in MARKERS if marker in self.ids]

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for word in self.words:
            spellings[self.key(word)].append(word)
        return dict(spellings)

    def encode_prompt(self, text: Text) -> Ragged:
        """Where the training text always has capitals, a line with none is read as if it had."""
        rows = self.encode(text)
        if self.capitals < 0.95:
            return rows
        has_capital = np.array([word != word.lower() for word in text.words], np.int32)
        is_hasty = np.repeat(text.rows.sums(has_capital[text.rows.ids]) == 0, rows.lengths)
        kept = ~(is_hasty & (self.styles[rows.ids] > 0))
        return Ragged(rows.ids[kept], rows.sums(kept.astype(np.int32)))

    def encode_prefix(self, prefix: str) -> np.ndarray:
        if prefix[-1:].strip() in ("", *".,;:!?") or has_word(prefix.split()[-1]):
            return super().encode_prefix(prefix)
        # A mark on its own at the end, such as a quote, opens the next word.
        word = len(super().encode_prefix("0"))
        return super().encode_prefix(prefix + "0")[:-word]

    def decode(self, ids: np.ndarray, prefix: str = "") -> list[str]:
        is_word = self.is_word[ids]
        asked = np.pad(self.styles[ids[:, 1:]], [(0, 0), (0, 1)])
        styles = np.where(asked > 0, asked, is_word & (is_word.cumsum(axis=1) == 1))
        cells, lead = self.written[ids, styles], " ".join(clean(prefix).split())
        if lead:
            given = self.encode_prefix(prefix)
            cells = cells[:, len(given) :]
            lead += GLUE * (not prefix[-1].isspace() and self.written[given[-1], 0].endswith(GLUE))
        lines = (lead + "".join(row) for row in cells.tolist())
        return [line.replace(GLUE + " ", "").replace(GLUE, "").strip() for line in lines]

    @cached_property
    def is_word(self) -> np.ndarray:
        specials = [token == UNKNOWN for token in range(SPECIALS)]
        return np.array(specials + [has_word(word) for word in self.words])

    @cached_property
    def styles(self) -> np.ndarray:
        """For each id, the column of `written` that it asks of the token before it, or else 0."""
        styles = np.zeros(len(self), np.int32)
        styles[[self.ids[marker] for marker in self.markers]] = 2 + np.arange(len(self.markers))
        return styles

    @cached_property
    def written(self) -> np.ndarray:
        """(ids, styles): each token as it is, as a first word, and before each marker.

        A token begins with its space, if it has one.
        """
        styles = [("", False), ("", True), *((marker, False) for marker in self.markers)]
        table = np.full((len(self), len(styles)), "", object)
        for word, number in self.ids.items():
            if word not in MARKERS:
                spelled = (f" {self.casing.spell(word, *style)}" for style in styles)
                table[number] = [form.removeprefix(" " + GLUE) for form in spelled]
        return table

    def show(self, token: int) -> str:
        word = super().show(token)
        return dict(zip(MARKERS, ("⟨Aa⟩", "⟨AA⟩", "⟨aa⟩"), strict=True)).get(word, word.strip(GLUE))


@dataclass(frozen=True)
class SpacedWords(Words):
    """A token is whatever lies between spaces."""

    name = "space"
    pattern = r"\S+"


def _with_first_words_marked(text: Text) -> Tokens:
    """With FIRST before the first token of each line that has a word in it."""
    text = text.compact()
    rows, is_word = text.rows, np.fromiter(map(has_word, text.words), bool)
    places, ends, firsts = rows.starts, rows.starts + rows.lengths, [np.zeros(0, np.int64)]
    while (inside := places < ends).any():
        places, ends = places[inside], ends[inside]
        found = is_word[rows.ids[places]]
        firsts.append(places[found])
        places, ends = places[~found] + 1, ends[~found]
    places, ids = np.concatenate(firsts), rows.ids.copy()
    distinct, which = np.unique(ids[places], return_inverse=True)
    ids[places] = len(text.words) + which
    marked = [FIRST + text.words[chunk] for chunk in distinct.tolist()]
    return Tokens(text.words + marked, Ragged(ids, rows.lengths))
