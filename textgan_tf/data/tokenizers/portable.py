"""Tokenizers as tables and RE2 substitutions, which an exported model can run without Python.

RE2 has no look-arounds and no NFC, so rare inputs may be cut otherwise than by the tokenizer.
"""

import re
from typing import NamedTuple

import numpy as np

from textgan_tf.data import SPECIALS, UNKNOWN
from textgan_tf.data.tokenizers.base import Tokenizer
from textgan_tf.data.tokenizers.byte_pairs import BytePairs
from textgan_tf.data.tokenizers.characters import Characters
from textgan_tf.data.tokenizers.format1 import NO_SPACE_AFTER, NO_SPACE_BEFORE, Format1Words
from textgan_tf.data.tokenizers.spelling import FIRST, GLUE, MARKERS
from textgan_tf.data.tokenizers.wordpiece import CONTINUES, WordPieces
from textgan_tf.data.tokenizers.words import SpacedWords, Words
from textgan_tf.errors import UserError

Rules = list[tuple[str, str]]  # patterns and their replacements, applied in turn
_W = r"\pL\pM\p{Nd}\p{Pc}\x{200c}\x{200d}"
_GRAPHEME = r"[^ ](?:[\pM\x{1f3fb}-\x{1f3ff}]|\x{200d}[^ ])*"
_CUT, _SPACE = "\x01", "\x03"
_TIDY: Rules = [(r"[\s\pZ]+", " "), ("^ | $", "")]
_CLEAN: Rules = [(r"[\x00-\x08\x0e-\x1f\x7f\x{feff}\x{200b}]", ""), *_TIDY]


class Writing(NamedTuple):
    """A token is written in the style that the next one asks for; else in style 1 if it is the
    first of every `period` `counted` tokens; else in style 0."""

    written: np.ndarray  # (ids, styles)
    styles: np.ndarray
    counted: np.ndarray
    period: int
    rules: Rules


class Reading(NamedTuple):
    """`rules` part a line's pieces by spaces. A piece not in `ids` goes through the `fallbacks`."""

    rules: Rules
    ids: dict[str, list[int]]
    fallbacks: Rules
    optional: np.ndarray  # for each id: whether a line without capitals drops it
    lowercase: bool
    keep_case: bool
    unknown: int = UNKNOWN


def writing_rules(tokenizer: Tokenizer) -> Writing:
    rules = [(f"{GLUE} ?", ""), *_TIDY]
    if isinstance(tokenizer, Words):
        return Writing(tokenizer.written, tokenizer.styles, tokenizer.is_word, 2**30, rules)
    if isinstance(tokenizer, BytePairs):
        never = np.zeros(len(tokenizer), np.int32)
        return Writing(tokenizer.written[:, None], never, never > 0, 2, _CLEAN)
    forms = [("", "")] * SPECIALS
    if isinstance(tokenizer, Characters):
        forms += [(word, word) for word in tokenizer.words]
    elif isinstance(tokenizer, Format1Words):
        forms += [_format_1_forms(word, tokenizer.tokens) for word in tokenizer.words]
    else:
        raise UserError(f"--tokens {tokenizer.name} cannot be exported")
    is_quote = np.array([closing != opening for closing, opening in forms])
    return Writing(np.array(forms, object), np.zeros(len(forms), np.int32), is_quote, 2, rules)


def _format_1_forms(word: str, tokens: str) -> tuple[str, str]:
    if tokens == "space":
        return f" {word}", f" {word}"
    if word == '"':
        return word, f" {word}{GLUE}"
    is_attached = word.startswith(CONTINUES) or NO_SPACE_BEFORE.fullmatch(word)
    form = word.removeprefix(CONTINUES) if is_attached else f" {word}"
    form += GLUE * bool(NO_SPACE_AFTER.fullmatch(word))
    return form, form


def reading_rules(tokenizer: Tokenizer) -> Reading:
    ids = {word: [number] for word, number in tokenizer.ids.items()}
    never = np.zeros(len(tokenizer), bool)
    if isinstance(tokenizer, Words):
        return _reading_words(tokenizer)
    if isinstance(tokenizer, Characters):
        rules = [*_CLEAN, (" ", _SPACE), (_GRAPHEME, r"\0 ")]
        return Reading(
            rules, ids | {_SPACE: ids.get(" ", [UNKNOWN])}, [], never, tokenizer.lowercase, True
        )
    if isinstance(tokenizer, BytePairs):
        return _reading_byte_pairs(tokenizer)
    assert isinstance(tokenizer, Format1Words)
    rules = list(_CLEAN)
    if tokenizer.tokens != "space":
        clitic = f"(?i)([{_W}])(n't|'(?:s|re|ve|ll|d|m)) "
        rules += [
            (f"([{_W}])’([{_W}])", r"\1'\2"),
            (_re2(Words.pattern), r" \0 "),
            (clitic, r"\1 \2 "),
        ]
    if tokenizer.tokens == "wordpiece":
        rules += _subword_rules(tokenizer.words, CONTINUES, "")
    return Reading(rules, ids, [], never, tokenizer.lowercase, True)


def _reading_byte_pairs(tokenizer: BytePairs) -> Reading:
    """By the longest match, which cuts some rare words otherwise than the merges do."""
    ids = {
        text.replace(" ", _SPACE): [number]
        for number, written in enumerate(tokenizer.written)
        if (text := written.decode("utf-8", "ignore")) and text.encode() == written
    }
    longest = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    rules = [*_CLEAN, ("^.", r" \0"), (" ", _SPACE), (f"{longest}|.", r"\0 ")]
    return Reading(rules, ids, [], np.zeros(len(tokenizer), bool), tokenizer.lowercase, True)


def _reading_words(tokenizer: Words) -> Reading:
    rules = [*_CLEAN, ("^|$", " ")]
    if not isinstance(tokenizer, SpacedWords):
        opening = (f" ([^{_W} {_CUT}]+){_CUT}([^ ]*[{_W}])", rf" \1{GLUE} \2")
        rules += [(_re2(tokenizer.pattern), rf"\0{_CUT}"), (f"{_CUT} ", " "), *[opening] * 4]
        rules += [(f"{_CUT}([^{_W}])", rf" {GLUE}\1"), (f"([^{_W}]){_CUT}", rf"\1{GLUE} ")]
        rules += [(_CUT, f" {GLUE}")]
    if isinstance(tokenizer, WordPieces):
        rules += _subword_rules(tokenizer.subwords, GLUE, "" if tokenizer.keep_case else "(?i)")
    rules += [(f"^( (?:[^{_W} ]+ )*)([^ ]*[{_W}])", rf"\1{FIRST}\2")]

    spell, words = tokenizer.casing.spell, [w for w in tokenizer.words if w not in MARKERS]
    typed = {spell(w, marker, is_first=True) for w in words for marker in ("", *tokenizer.markers)}
    typed |= {*words, *map(tokenizer.key, words)}
    typed |= {owner + ending for owner in [*typed, "?" * 9 + "0"] for ending in ("'s", "’s")}
    pieces = sorted(typed | {FIRST + piece for piece in typed})
    table = tokenizer.look_up(pieces)
    rows = np.split(table.ids, table.starts[1:])
    ids = {
        piece: row.tolist()
        for piece, row in zip(pieces, rows, strict=True)
        if list(row) != [UNKNOWN]
    }
    fallbacks = [(FIRST, ""), ("’", "'"), (f"^{GLUE}?([^{_W}{GLUE}]+){GLUE}?$", r"\1")]
    fallbacks += [("^.+'s$", "?" * 9 + "0's")]  # an unknown word's possessive
    optional = (tokenizer.styles > 0) & (tokenizer.capitals >= 0.95)
    return Reading(rules, ids, fallbacks, optional, tokenizer.lowercase, tokenizer.keep_case)


def _subword_rules(subwords: list[str], continues: str, flags: str) -> Rules:
    """Cut each word at its longest subwords."""
    by_length = sorted(subwords, key=len, reverse=True)
    starts, rest = (
        "|".join(
            re.escape(s.removeprefix(CONTINUES))
            for s in by_length
            if s.startswith(CONTINUES) == inner
        )
        for inner in (False, True)
    )
    longest = f"{flags} (?:{starts})|{rest or _CUT}".replace("'", "['’]")
    return [(longest, rf"\0{_CUT}"), (f"{_CUT}( |{GLUE}|$)", r"\1"), (_CUT, f" {continues}")]


def _re2(pattern: str) -> str:
    return pattern.replace(r"\w", f"[{_W}]").replace(r"\d", r"\p{Nd}").replace(r"\X", _GRAPHEME)
