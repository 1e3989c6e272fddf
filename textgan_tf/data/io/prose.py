"""Cuts running prose into sentences."""

import itertools
from collections.abc import Iterable, Iterator

import regex

_TITLES = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rep|Col|Capt|Lt|Sgt|Rev|Fig|Eq|vs|cf|al"
_BOUNDARY = regex.compile(
    rf"""
    [.!?…।؟] (?<! \b(?:{_TITLES}|[A-HJ-Z]|\p{{L}}\.\p{{L}}) \. ) ["'”’»)\]]* \K
        \s+ (?= ["'“‘«(\[¿¡]* [^\s\p{{Ll}}.] )
    | [。！？] [」』”）]*+ \K (?! [。！？] )
    """,
    regex.VERBOSE,
)


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Join hard-wrapped lines; a blank line ends a paragraph."""
    for has_text, group in itertools.groupby(lines, lambda line: bool(line.strip())):
        if has_text:
            yield " ".join(line.strip() for line in group)


def split_sentences(paragraph: str) -> list[str]:
    return [sentence for sentence in _BOUNDARY.split(paragraph) if sentence.strip()]
