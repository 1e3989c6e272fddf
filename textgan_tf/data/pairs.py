"""Sentence pairs: two files that match line by line, or two columns of a table."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textgan_tf.config import TextSettings
from textgan_tf.data.io.read import Source, files_of, read_records, require_text, source_name
from textgan_tf.data.text import Text
from textgan_tf.data.tokenize import Tokenizer
from textgan_tf.errors import UserError


@dataclass(frozen=True)
class Pairs:
    inputs: Text
    references: np.ndarray  # the answers as they were typed, which is what sacreBLEU reads

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.inputs.take(rows), self.references[rows])

    def first(self, count: int) -> "Pairs":
        return self.take(np.arange(min(count, len(self.inputs))))


def read_pairs(
    inputs: Sequence[Source], targets: Sequence[Source], settings: TextSettings, column: str | None
) -> tuple[Text, Pairs, np.ndarray]:
    """The answers, the pairs, and the source that each is from. Blank lines are kept.

    `column` holds the answers: in `targets`, or if there are none, beside the inputs.
    """
    if settings.split_sentences:
        raise UserError("--split-sentences would part the pairs; give one sentence a line")
    tokenizer = Tokenizer.named(settings.tokens, settings.keep_case)
    target_settings = dataclasses.replace(settings, column=column or settings.column)
    asked, answers, lines, groups = [], [], [], []
    for group, sources in enumerate(_matched(inputs, targets or inputs)):
        for left, right in _matched(*map(_files, sources)):
            left_text = _read(left, settings, tokenizer)[0]
            try:
                right_text, right_lines = _read(right, target_settings, tokenizer)
            except UserError as error:
                raise UserError(str(error).replace(" --column", " --target-column")) from None
            count = _count_pairs(left, left_text, right, right_text)
            if not targets and np.array_equal(left_text.hashes, right_text.hashes):
                raise UserError(
                    f"both sides of {source_name(left)} are the same text; --column and"
                    " --target-column must name two columns of a table"
                )
            asked.append(left_text.take(np.arange(count)))
            answers.append(right_text.take(np.arange(count)))
            lines += right_lines[:count]
            groups += [group] * count
    pairs = Pairs(Text.concatenate(asked), np.array(lines, object))
    return Text.concatenate(answers), pairs, np.array(groups, np.int32)


def _files(source: Source) -> Sequence[Source]:
    return files_of(source) if isinstance(source, Path) else [source]


def _matched(inputs: Sequence[Source], targets: Sequence[Source]) -> list[tuple[Source, Source]]:
    if len(inputs) != len(targets):
        raise UserError(
            f"pairs need as many target files ({len(targets)}) as inputs ({len(inputs)})"
        )
    return list(zip(inputs, targets, strict=True))


def _read(source: Source, settings: TextSettings, tokenizer: Tokenizer) -> tuple[Text, list[str]]:
    lines = [record[0].strip() for record in read_records(source, settings)]
    text = Text.from_lines(lines, tokenizer)
    require_text(text, source)
    return text, lines


def _count_pairs(left: Source, left_text: Text, right: Source, right_text: Text) -> int:
    """How many lines match, less the blank ones at the end."""
    filled = [np.flatnonzero(text.rows.lengths) for text in (left_text, right_text)]
    counts = [int(places[-1]) + 1 for places in filled]
    if left == right and len(left_text) == len(right_text):  # two columns cannot slip
        return max(counts)
    names = source_name(left), source_name(right)
    if counts[0] != counts[1]:
        raise UserError(
            f"{names[0]} has {counts[0]:,} lines and {names[1]} has {counts[1]:,}; pairs need"
            " files of equal length, matched line by line"
        )
    if len(filled[0]) == len(filled[1]) and len(odd := np.setxor1d(filled[0], filled[1])):
        raise UserError(
            f"{names[0]} and {names[1]} have blank lines in different places, first at line"
            f" {odd[0] + 1}, so their pairs may have slipped; remove those lines or fill them"
        )
    return counts[0]
