"""Rows as the text of a file. A sentence stays text in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from textgan_tf.errors import UserError
from textgan_tf.storage import write_text

SUFFIXES = (".txt", ".csv", ".tsv", ".jsonl")
_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.]+$))")  # -1 is only a number


def spreadsheet(rows: Iterable[Iterable[str | float]], separator: str = ",") -> str:
    """CSV. A spreadsheet would run a cell that starts like a formula, so that gets a quote."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in rows
    )
    return text.getvalue()


def as_file(columns: Sequence[str], rows: Iterable[Mapping[str, str]], suffix: str) -> str:
    """In the format of one of `SUFFIXES`. Plain text has no header, and tabs between its cells."""
    cells = ([row[name] for name in columns] for row in rows)
    if suffix == ".txt":
        return "".join("\t".join(row) + "\n" for row in cells)
    if suffix == ".jsonl":
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return spreadsheet([columns, *cells], "\t" if suffix == ".tsv" else ",")


def require_writable(path: Path, overwrite: bool) -> None:
    """Call before the slow work too."""
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"--out {path} must end in one of {', '.join(SUFFIXES)}")
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"--out {path} must name a file in a folder that exists")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; choose another --out, or replace it with --overwrite")


def write_rows(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str]], overwrite: bool
) -> None:
    text = as_file(columns, rows, path.suffix.lower())
    require_writable(path, overwrite)
    write_text(path, text)
