"""Any source as rows: a sentence, followed by its labels."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from textgan_tf.config import TextSettings
from textgan_tf.console import say
from textgan_tf.data.io import headers, prose, tables
from textgan_tf.data.io.columns import Column
from textgan_tf.data.io.files import Pipe, format_suffix, read_lines
from textgan_tf.data.io.inputs import CSV_SUFFIXES, JSON_SUFFIXES, SUFFIXES, Frame, Source
from textgan_tf.data.io.tables import Rows
from textgan_tf.errors import UserError

_OTHER_FORMATS = (".xlsx", ".xls", ".docx", ".pdf", ".zip", ".tar", ".parquet", ".zst")


class SourceReader:
    """Reads the sources of one command, and gathers `notes` on what it left out."""

    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings
        self.notes: list[str] = []
        # The first header's names, in its order, and the place of each in the rows that are read.
        self.column_names: dict[str, int] = {}
        self._plain_file: str | None = None
        self._has_read_a_table = False

    def rows(
        self, source: Source, label_columns: Sequence[str] = (), column: Column | None = None
    ) -> Rows:
        """Blank lines included. `column` takes the place of the settings' own."""
        labels = [Column(name, "--label-column") for name in label_columns]
        wanted = [column or Column(self.settings.column), *labels]
        rows = itertools.chain.from_iterable(self._rows(f, wanted) for f in self.files(source))
        if not self.settings.split_sentences:
            return rows
        split = prose.split_by_punctuation if self.settings.format_1 else prose.split_sentences
        return ((part, *labels) for text, *labels in rows for part in split(text))

    def files(self, source: Source) -> Sequence[Source]:
        """A folder's text files, at any depth; any other source as it is."""
        if not isinstance(source, Path) or not source.is_dir():
            return [source]
        suffixes = set(SUFFIXES) - {".rst"} if self.settings.format_1 else {*SUFFIXES, ""}
        visible = [
            file
            for file in sorted(source.rglob("*"))
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(source).parts)
        ]
        files = [file for file in visible if format_suffix(file) in suffixes]
        if not files:
            raise UserError(f"{source} holds no {', '.join(SUFFIXES)} files")
        if others := sorted(set(map(format_suffix, visible)) - suffixes):
            count = len(visible) - len(files)
            self.notes.append(
                f"{source}: skipped {count:,} files of other kinds ({', '.join(others)})"
            )
        return files

    def require_column_used(self) -> None:
        """Call after the last source. Plain text may stand beside tables, but not alone."""
        if self._plain_file and not self._has_read_a_table and not self.settings.format_1:
            raise UserError(
                f"--column {self.settings.column} was given, but {self._plain_file} is plain text"
                " with no such column; drop --column, or give a table"
            )

    def finish(self) -> None:
        """`require_column_used`, and say the notes."""
        self.require_column_used()
        for note in self.notes:
            say(note)

    def _rows(self, source: Source, wanted: list[Column]) -> Rows:
        if isinstance(source, list):
            return _unlabelled(iter(source), wanted)
        if isinstance(source, Frame):
            self._has_read_a_table = True
            return tables.read_frame(source.table, wanted, self._found)
        name, encoding = str(source), self.settings.encoding
        suffix = format_suffix(source.path if isinstance(source, Pipe) else source)
        if suffix in _OTHER_FORMATS:
            raise UserError(f"{name}: {suffix} files are not read; save it as text, CSV or JSON")
        lines = source.lines(encoding) if isinstance(source, Pipe) else read_lines(source, encoding)
        if suffix not in (*JSON_SUFFIXES, *CSV_SUFFIXES):
            top = list(itertools.islice(lines, tables.TOP_LINES))
            lines, suffix = itertools.chain(top, lines), self._kind_of(top, wanted[0])
        if not suffix:
            self._plain_file = self._plain_file or (name if self.settings.column else None)
            is_prose = self.settings.split_sentences
            return _unlabelled(prose.paragraphs(lines) if is_prose else lines, wanted)
        self._has_read_a_table = True
        if suffix in JSON_SUFFIXES:
            return tables.read_json(name, lines, wanted, self._found)
        tabs = suffix == ".tsv"
        return tables.read_csv(name, lines, wanted, tabs, self.notes.append, self._found)

    def _found(self, header: Sequence[str], places: Sequence[int | None]) -> None:
        if not self.column_names and None not in places:
            names = {name.strip(): places.index(n) for n, name in enumerate(header) if n in places}
            self.column_names = names if len(names) == len(places) and all(names) else {}

    def _kind_of(self, top: list[str], column: Column) -> str:
        """The suffix that a pipe, or a file without a table's suffix, would have; "" for text."""
        if self.settings.format_1 or not "".join(top).strip():
            return ""
        top = [line[:10_000] for line in top]
        if tables.is_json(top, column):
            return ".json"
        return ".csv" if headers.is_table(top, column) else ""


def _unlabelled(lines: Iterator[str], wanted: list[Column]) -> Rows:
    return zip(lines, *(itertools.repeat("") for _ in wanted[1:]), strict=False)
