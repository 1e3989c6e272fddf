"""The wanted columns of CSV, TSV and JSON files, and of DataFrames."""

import csv
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from textgan_tf.data.io.columns import Column, column_key
from textgan_tf.data.io.files import MAX_LINE_BYTES
from textgan_tf.data.io.headers import NO_SEPARATOR, find_layout
from textgan_tf.errors import UserError

TOP_LINES = 50  # how far a header is looked for
Rows = Iterator[Sequence[str]]
Found = Callable[[Sequence[str], Sequence[int | None]], None]  # a header, and the wanted places


def read_csv(
    table: str,
    lines: Iterator[str],
    wanted: Sequence[Column],
    tabs: bool,
    note: Callable[[str], None],
    found: Found,
) -> Rows:
    csv.field_size_limit(MAX_LINE_BYTES)
    top = list(itertools.islice(lines, TOP_LINES))
    if not "".join(top).strip():
        return
    start, separator, width, has_header = find_layout(top, wanted[0], tabs, table)
    body: Any = itertools.chain(top[start:], lines)
    style: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True, "strict": True}
    if separator in ("\t", NO_SEPARATOR) and _has_bare_quotes(
        body := list(body), width, tabs, style
    ):
        style["quoting"] = csv.QUOTE_NONE
    rows, ended = csv.reader(body, **style), start
    try:
        header = next(rows) if has_header else [""] * width
        found(header, places := [column.place(header, table) for column in wanted])
        if has_header and not wanted[0].is_in(header):
            note(f"{table}: took {', '.join(map(repr, header))} as its header")
        ended = start + rows.line_num
        for row in rows:
            if "".join(row[len(header) :]).strip():
                raise csv.Error(f"{len(row)} cells in a table of {len(header)} columns")
            if width == 1 or row != header:  # joined files repeat their header
                yield [row[place] if place < len(row) else "" for place in places]
            ended = start + rows.line_num
    except csv.Error as error:
        raise UserError(
            f"{table}, line {ended + 1}: {error}; put a cell that holds the separator or a quote"
            " in quotes, and double the quotes inside it"
        ) from None


def _has_bare_quotes(lines: list[str], width: int, tabs: bool, style: dict[str, Any]) -> bool:
    """Most programs write tab-separated files without quoting, so a quote there may be text."""
    try:
        rows = sum(1 for _ in csv.reader(lines, **style))
    except csv.Error:
        return True
    is_whole = (line.count("\t") == width - 1 for line in lines if line.strip())
    return rows < len(lines) and (tabs or width > 1) and all(is_whole)


def is_json(lines: list[str], column: Column) -> bool:
    """Whether a file that might be plain text holds JSON records. Unless a column is named, they
    must have a text column: otherwise the JSON itself may be what is to be learned."""
    start = "".join("".join(lines).casefold().split())
    has_text = column.name is not None or any(f'"{key}":' in start for key in column.keys)
    return start.startswith(('{"', '[{"')) and has_text


def read_json(table: str, lines: Iterator[str], wanted: Sequence[Column], found: Found) -> Rows:
    """One record a line, or one array of them. A record is an object, an array or a string."""
    first = None
    for where, record in _json_records(table, lines):
        if isinstance(record, dict):
            header, values = list(record), list(record.values())
        else:
            values = record if isinstance(record, list) else [record]
            header = [""] * len(values)
        first = first or header
        if (
            wanted[0].name is None
            and header != first
            and not all(map(wanted[0].is_in, (header, first)))
        ):
            raise UserError(f"{where}: its keys differ from the first record's; pass --column")
        places: list[int | None] = [wanted[0].place(header, where)]
        for column in wanted[1:]:  # an unlabelled record may leave its label out
            is_there = column.number or column_key(column.name or "") in map(column_key, header)
            places.append(column.place(header, where) if is_there else None)
        found(header, places)
        cells = [None if place is None else values[place] for place in places]
        if any(isinstance(cell, list | dict) for cell in cells):
            raise UserError(f"{where}: the column holds a list or an object, not text")
        yield [json.dumps(cell) if isinstance(cell, bool) else _text(cell) for cell in cells]


def _json_records(table: str, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    top = list(itertools.islice(filled, 2))
    is_array = bool(top) and top[0][1].lstrip().startswith("[")
    if is_array and (len(top) == 1 or not top[0][1].rstrip().endswith("]")):
        text = "\n" * (top[0][0] - 1) + "".join([*(line for _, line in top), *lines])
        try:
            records = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{table} is not valid JSON: {error}") from None
        yield from ((f"{table}, item {number}", item) for number, item in enumerate(records, 1))
        return
    for number, line in itertools.chain(top, filled):
        try:
            yield f"{table}, line {number}", json.loads(line)
        except (json.JSONDecodeError, RecursionError):
            raise UserError(
                f"{table}, line {number}: expected one JSON object on each line, or one array"
            ) from None


def read_frame(frame: Any, wanted: Sequence[Column], found: Found) -> Rows:
    header = [str(name) for name in frame.columns]
    found(header, places := [column.place(header, "the DataFrame") for column in wanted])
    chosen = frame.iloc[:, places]
    for row in chosen.astype(object).where(chosen.notna(), None).itertuples(index=False):
        yield [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    return "" if cell is None or cell != cell else str(cell)  # NaN differs from itself
