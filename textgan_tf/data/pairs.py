"""Sentence pairs: two files that match line by line, or two columns of a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textgan_tf.data.examples import Examples, require_text
from textgan_tf.data.file_labels import match_by_name
from textgan_tf.data.io.columns import Column
from textgan_tf.data.io.inputs import Source, source_name
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.text import Text
from textgan_tf.errors import UserError


def read_pairs(
    inputs: Sequence[Source], targets: Sequence[Source], reader: SourceReader, column: str | None
) -> Examples:
    """Pairs, less those with a blank side.

    `column` holds the answers: in `targets`, or if there are none, beside the inputs.
    """
    if reader.settings.split_sentences:
        raise UserError("--split-sentences would part the pairs; give one sentence a line")
    target_column = Column(column or reader.settings.column, "--target-column")
    asked, answers, groups = [], [], []
    for group, sources in enumerate(_matched(inputs, targets or inputs)):
        for left, right in _matched(*map(reader.files, sources)):
            left_text, right_text = (
                require_text(Text.from_lines(row[0] for row in reader.rows(side, (), wanted)), side)
                for side, wanted in ((left, None), (right, target_column))
            )
            count = _count_pairs(left, left_text, right, right_text)
            if not targets and np.array_equal(left_text.hashes, right_text.hashes):
                raise UserError(
                    f"both sides of {source_name(left)} are the same text; --column and"
                    " --target-column must name two columns of a table"
                )
            asked.append(left_text.take(np.arange(count)))
            answers.append(right_text.take(np.arange(count)))
            groups += [group] * count
    text, given = Text.concatenate(answers), Text.concatenate(asked)
    examples = Examples.of(text, reader.settings, np.array(groups, np.int32), inputs=given)
    if not len(examples):
        raise UserError(f"no line of {source_name(inputs[0])} has both an input and an answer")
    if blank := len(text) - len(examples):
        reader.notes.append(f"skipped {blank:,} pairs with a blank side")
    return examples


def _matched(inputs: Sequence[Source], targets: Sequence[Source]) -> list[tuple[Source, Source]]:
    """By name where the names pair them all off, and else in order."""
    if len(inputs) != len(targets):
        raise UserError(
            f"pairs need as many target files ({len(targets)}) as inputs ({len(inputs)})"
        )
    if len(inputs) > 1 and all(isinstance(source, Path) for source in (*inputs, *targets)):
        places = match_by_name(inputs, targets)
        if set(places) == set(range(len(inputs))):
            targets = [targets[place] for place in places]
    return list(zip(inputs, targets, strict=True))


def _count_pairs(left: Source, left_text: Text, right: Source, right_text: Text) -> int:
    """How many lines match, less the blank ones at the end."""
    filled = [np.flatnonzero(text.rows.lengths) for text in (left_text, right_text)]
    counts = [int(places[-1]) + 1 for places in filled]
    if left is right and len(left_text) == len(right_text):  # two columns cannot slip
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
