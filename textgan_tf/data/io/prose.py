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
_INITIAL = regex.compile(r"(?:^|\W)(?!I)\p{Lu}\.\s*$")


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Join hard-wrapped lines; a blank line ends a paragraph."""
    for has_text, group in itertools.groupby(lines, lambda line: bool(line.strip())):
        if has_text:
            yield " ".join(line.strip() for line in group)


def split_sentences(paragraph: str) -> list[str]:
    """By Wikimedia's sentencex, whose English rules suit most scripts but for their initials."""
    import sentencex

    sentences: list[str] = []
    for part in sentencex.segment("en", " ".join(paragraph.split())):
        if sentences and not sentences[-1].isascii() and _INITIAL.search(sentences[-1][-6:]):
            sentences[-1] += part
        else:
            sentences.append(part)
    return [sentence.strip() for sentence in sentences if sentence.strip()]


def split_by_punctuation(paragraph: str) -> list[str]:
    """A fixed rule, for text whose sentences must never change: the built-in corpus, old runs."""
    return [sentence for sentence in _BOUNDARY.split(paragraph) if sentence.strip()]
