"""Columns of CSV, TSV and JSON Lines files."""

import csv
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from textgan_tf.data.io.files import MAX_LINE_BYTES
from textgan_tf.errors import UserError

TEXT_COLUMNS = ("text", "sentence")  # taken when --column is not given
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\0"  # for a single column, whose commas are text
HEADER_SEARCH_LINES = 50


def _key(name: str) -> str:
    return name.strip().casefold()


def _places(path: Path, header: Sequence[str], wanted: Sequence[str | None]) -> list[int]:
    """Where each wanted column is. None stands for the text column, unnamed."""
    places: list[int] = []
    for name in wanted:
        keys = TEXT_COLUMNS if name is None else (_key(name),)
        found = [place for place, cell in enumerate(header) if _key(cell) in keys]
        found = [place for place in found if header[place] == name] or found
        if len(found) != 1:
            problem = "more than one" if found else "no"
            names = ", ".join(repr(cell.strip()[:40]) for cell in header if cell.strip())
            raise UserError(
                f"{path} has {problem} column named {name or ' or '.join(TEXT_COLUMNS)}; its"
                f" columns are {names}. Choose one with {'--label' if places else '-'}-column"
            )
        places.append(found[0])
    return places


def _find_header(lines: list[str], column: str | None, separators: str) -> tuple[int, str]:
    """The first line that names the text column, and the separator that cuts it so."""
    keys = TEXT_COLUMNS if column is None else (_key(column),)
    cuts = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(lines)
        for separator in separators
    ]
    named = [cut for cut in cuts if any(_key(cell) in keys for cell in cut[2])]
    if named:
        first = named[0][0]  # it may be a title that happens to be the name, so look one further
        second = next((at for at in range(first + 1, len(lines)) if lines[at].strip()), first)
        number, separator, cells = max(
            (cut for cut in named if cut[0] in (first, second)), key=lambda cut: len(cut[2])
        )
        return number, separator if len(cells) > 1 else NO_SEPARATOR
    # No line names it. Take the likeliest header, so that the error can list the columns.
    widths = [sum(map(bool, cells)) if all(map(_is_name, cells)) else 0 for _, _, cells in cuts]
    return cuts[widths.index(max(widths))][:2]


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= 3 and not cell.startswith("sep=")


def read_csv(
    path: Path, lines: Iterator[str], wanted: Sequence[str | None], tabs: bool
) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_LINE_BYTES)
    top = list(itertools.islice(lines, HEADER_SEARCH_LINES))
    if not "".join(top).strip():
        return
    start, separator = _find_header(top, wanted[0], "\t" * tabs + SEPARATORS)
    body = itertools.chain(top[start:], lines)
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    ended = start
    try:
        header = next(rows)
        places = _places(path, header, wanted)
        ended = start + rows.line_num
        for row in rows:
            if "".join(row[len(header) :]).strip():
                raise csv.Error(f"{len(row)} cells under a header of {len(header)}")
            if row != header:
                yield [row[place] if place < len(row) else "" for place in places]
            ended = start + rows.line_num
    except csv.Error as error:
        raise UserError(
            f"{path}, line {ended + 1}: {error}; put a cell that holds the separator or a quote"
            " in quotes, and double the quotes inside it"
        ) from None


def read_json_lines(
    path: Path, lines: Iterator[str], wanted: Sequence[str | None]
) -> Iterator[list[str]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"{place}: expected one JSON object on each line")
        # An unlabelled record may leave its label out.
        present = set(map(_key, record))
        record |= {name: None for name in wanted[1:] if name and _key(name) not in present}
        values = list(record.values())
        cells = [values[at] for at in _places(Path(place), list(record), wanted)]
        if any(isinstance(cell, list | dict) for cell in cells):
            raise UserError(f"{place}: the column holds a list or an object, not text")
        yield ["" if cell is None else str(cell) for cell in cells]
