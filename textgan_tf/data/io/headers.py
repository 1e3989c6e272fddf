"""Works out a CSV file's separator and header from its first lines."""

import csv
import re
from collections import Counter
from typing import Any, NamedTuple

from textgan_tf.data.io.columns import TEXT_COLUMNS, Column, column_key
from textgan_tf.errors import UserError

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\0"  # for a single column, whose commas are text
USUAL_NAMES = {*TEXT_COLUMNS, "id", "label", "name", "title", "message", "review", "comment"}
USUAL_NAMES |= {f"{name}s" for name in USUAL_NAMES}
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


class Layout(NamedTuple):
    start: int  # the lines above the table
    separator: str
    width: int
    has_header: bool


class _Cut:
    """The rows that are not blank under one separator, and the line that each begins on."""

    def __init__(self, lines: list[str], separator: str) -> None:
        self.separator, self.lines = separator, lines
        # Only a file with commas or the like can be trusted to close its quotes.
        is_by_line = separator in ("\t", NO_SEPARATOR)
        style: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
        self.numbers: list[int] = []
        self.rows: list[list[str]] = []
        number = 0
        while number < len(lines):
            reader = csv.reader(lines[number : number + 1 if is_by_line else None], **style)
            cells = [cell.strip() for cell in next(reader)]
            if any(cells) and not re.fullmatch(r'"?sep=."?\s*', lines[number]):
                self.numbers.append(number)
                self.rows.append(cells)
            number += reader.line_num
        # In prose, a comma is followed by a space.
        self.is_prose = [
            separator in ",;" and lines[n].count(separator) == lines[n].count(separator + " ")
            for n in self.numbers
        ]

    def filled(self, row: int) -> int:
        return 1 if self.is_prose[row] else sum(map(bool, self.rows[row]))

    def is_regular(self, first: int, width: int) -> bool:
        """Whether most rows from `first` on have `width` cells."""
        return 2 * sum(len(row) == width for row in self.rows[first:]) > len(self.rows) - first


def find_layout(lines: list[str], column: Column, tabs: bool, table: str) -> Layout:
    """`tabs` says that the file's name promises them."""
    cuts = [_Cut(lines, separator) for separator in dict.fromkeys("\t" * tabs + SEPARATORS)]
    by_name = None if column.number else _by_name(cuts, lines, column, table)
    layout = by_name or _by_shape(cuts, column.number or 0)
    if column.name is None and layout.width == 1 and not layout.has_header:
        # A single column under a title may still have a name that gives it away.
        for (cell,) in _Cut(lines, NO_SEPARATOR).rows[:4]:
            if column_key(cell) in USUAL_NAMES:
                return _by_name(cuts, lines, Column(cell), table) or layout
    return layout


def is_table(lines: list[str], column: Column) -> bool:
    """Whether a file that might be plain text has columns."""
    try:
        layout = find_layout(lines, column, False, "")
    except UserError:
        return False
    is_named = layout.has_header and column.is_in(
        _Cut(lines[layout.start :], layout.separator).rows[0]
    )
    if column.name is None:
        return is_named and 1 < layout.width == _by_shape([_Cut(lines, layout.separator)], 0).width
    return is_named or layout.width > 1 or column.number == 1


def _by_name(cuts: list[_Cut], lines: list[str], column: Column, table: str) -> Layout | None:
    """The header is a line that names the column, and that has only titles above it."""
    found = []
    for cut in cuts:
        for row, cells in enumerate(cut.rows):
            if column.is_in(cells) and len(cells) > 1:
                under_titles = all(cut.filled(above) < len(cells) for above in range(row))
                is_plain = row == 0 and not cut.is_prose[0]
                is_words = not any(map(_NUMBER.fullmatch, cells))
                if is_plain or (under_titles and is_words and cut.is_regular(row + 1, len(cells))):
                    found.append(Layout(cut.numbers[row], cut.separator, len(cells), True))
    if found and not _is_prose_under_a_header(min(found), lines, column):
        return min(found, key=lambda layout: (layout.start, -layout.width))
    alone = _Cut(lines, NO_SEPARATOR)
    row = next((row for row, cells in enumerate(alone.rows) if column.is_in(cells)), -1)
    if row < 0 or (row > 0 and _by_shape(cuts, 0).width > 1):
        return None
    start = alone.numbers[row]
    if row == 0 or (row <= 3 and not lines[start - 1].strip() and lines[start + 1 :][:1] != ["\n"]):
        return Layout(start, NO_SEPARATOR, 1, True)
    if row <= 3 and column_key(alone.rows[0][0]) not in USUAL_NAMES:
        raise UserError(
            f"{table}, line {start + 1}: {alone.rows[row][0]!r} may be a header under a title, or"
            " a sentence; remove the lines above it, or pass --column 1 to read them all"
        )
    return None


def _is_prose_under_a_header(layout: Layout, lines: list[str], column: Column) -> bool:
    """As in a single column whose first sentence lists things, one of them the column's name."""
    is_under = layout.start > 0 and column.is_in([lines[layout.start - 1]])
    return is_under and _Cut([lines[layout.start]], layout.separator).is_prose[0]


def _by_shape(cuts: list[_Cut], at_least: int) -> Layout:
    """The separator that cuts most lines alike, or else a single column."""
    for cut in sorted(cuts, key=lambda cut: cut.separator != "\t"):
        width = Counter(map(len, cut.rows)).most_common(1)[0][0] if cut.rows else 0
        body = [row for row, cells in enumerate(cut.rows) if len(cells) == width]
        if body and _has_unquoted_separators(cut):
            return Layout(cut.numbers[0], cut.separator, len(cut.rows[0]), _has_header(cut.rows))
        if width < 2 or len(body) < 0.6 * (len(cut.rows) - min(body[0], 3)):
            continue
        first = next((row for row in body if cut.filled(row) >= width - 1), body[0])
        rows = [cut.rows[row] for row in body if row >= first]
        is_prose = 2 * sum(cut.is_prose[row] for row in body) > len(body)
        is_numbered = all(_NUMBER.fullmatch(cells[0]) for cells in rows[len(rows) > 1 :])
        if not is_prose or is_numbered or 1 < at_least <= width:
            return Layout(cut.numbers[first], cut.separator, width, _has_header(rows))
    alone = _Cut(cuts[0].lines, NO_SEPARATOR)
    return Layout(next(iter(alone.numbers), 0), NO_SEPARATOR, 1, _has_header(alone.rows))


def _has_unquoted_separators(cut: _Cut) -> bool:
    """Whether rows have as many cells as the first or more, in no regular way."""
    widths = [len(cells) for cells in cut.rows]
    is_ragged = min(widths) == widths[0] > 1 and not cut.is_regular(1, max(widths))
    return is_ragged and not any(cut.is_prose)


def _has_header(rows: list[list[str]]) -> bool:
    """Whether the first row is unlike the others, and reads like names."""
    if not rows:
        return False
    first, columns = rows[0], list(zip(*rows[1:], strict=False))
    if [cell for cell in first if cell] == list(map(str, range(sum(map(bool, first))))):
        return True  # pandas numbers the columns that have no names
    if any(_words(cell) > 3 or cell.endswith(tuple(".!?")) for cell in first):
        return False
    if any(column_key(cell) in USUAL_NAMES for cell in first):
        return True
    if any(map(_NUMBER.fullmatch, first)) or any(map(tuple.__contains__, columns, first)):
        return False
    return any(
        all(map(_NUMBER.fullmatch, cells))
        or (_words(name) == 1 and sum(_words(cell) > 1 for cell in cells) >= 0.8 * len(cells))
        for name, cells in zip(first, columns, strict=False)
    )


def _words(cell: str) -> int:
    return len(cell.split())
