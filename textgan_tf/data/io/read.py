"""A file, a folder or a list of strings, as tokenized text with its label columns."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from textgan_tf.config import TextSettings
from textgan_tf.data import cache
from textgan_tf.data.io import prose, tables
from textgan_tf.data.io.files import format_suffix, read_lines
from textgan_tf.data.text import Text
from textgan_tf.data.tokenize import Tokenizer
from textgan_tf.errors import UserError

Source = Path | list[str]  # a file or a folder, or the sentences themselves
Given = str | os.PathLike[str] | Sequence[str] | Sequence[os.PathLike[str]] | None
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
FOLDER_SUFFIXES = (".txt", ".text", ".md", *TABLE_SUFFIXES)
_OTHER_FORMATS = (".xlsx", ".xls", ".docx", ".pdf", ".zip", ".tar", ".parquet", ".zst")


def as_sources(given: Given) -> list[Source]:
    """A string or a path names a file. A list holds paths, or sentences."""
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    items: list[Any] = list(given)
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise UserError("data must be a path, a list of paths or a list of strings")
    if items and all(map(_is_path, items)):
        return [Path(item) for item in items]
    return [[os.fspath(item) for item in items]]


def _is_path(item: str | os.PathLike[str]) -> bool:
    if not isinstance(item, str) or os.path.exists(item):
        return True
    return " " not in item and format_suffix(Path(item)) in FOLDER_SUFFIXES  # a missing file


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "the list of sentences"


def files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and format_suffix(file) in FOLDER_SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise UserError(f"{path} holds no {', '.join(FOLDER_SUFFIXES)} files")
    return files


def read_records(
    source: Source, settings: TextSettings, label_columns: Sequence[str] = ()
) -> Iterator[Sequence[str]]:
    """Each sentence, followed by its labels."""
    records: Iterator[Sequence[str]]
    if isinstance(source, Path):
        records = (r for file in files_of(source) for r in _in_file(file, settings, label_columns))
    else:
        records = ((line, *[""] * len(label_columns)) for line in source)
    if not settings.split_sentences:
        return records
    return ((part, *labels) for text, *labels in records for part in prose.split_sentences(text))


def _in_file(path: Path, settings: TextSettings, labels: Sequence[str]) -> Iterator[Sequence[str]]:
    suffix, lines = format_suffix(path), read_lines(path, settings.encoding)
    if suffix in _OTHER_FORMATS:
        raise UserError(f"{path}: {suffix} files are not read; save it as text, CSV or JSON Lines")
    if suffix in JSON_SUFFIXES:
        return tables.read_json_lines(path, lines, [settings.column, *labels])
    if suffix in TABLE_SUFFIXES:
        return tables.read_csv(path, lines, [settings.column, *labels], tabs=suffix == ".tsv")
    texts = prose.paragraphs(lines) if settings.split_sentences else lines
    return zip(texts) if not labels else ((text, *[""] * len(labels)) for text in texts)


def read_text(
    source: Source, settings: TextSettings, label_columns: Sequence[str] = ()
) -> tuple[Text, list[list[str]]]:
    """The source's lines, blank ones included, and each label column's cells."""
    columns: list[list[str]] = [[] for _ in label_columns]

    def sentences() -> Iterator[str]:
        for record in read_records(source, settings, label_columns):
            for place, column in enumerate(columns, 1):
                column.append(record[place].strip().casefold())
            yield record[0]

    def tokenize() -> Text:
        return Text.from_lines(sentences(), Tokenizer.named(settings.tokens, settings.keep_case))

    if isinstance(source, Path) and not label_columns:
        return cache.cached(files_of(source), settings.part(TextSettings), tokenize), columns
    return tokenize(), columns


def read_sentences(given: Given, settings: TextSettings) -> Text:
    """Every sentence of every source, less the blank lines."""
    texts = []
    for source in as_sources(given):
        text = read_text(source, settings)[0]
        require_text(text, source)
        texts.append(text.take(text.rows.lengths > 0))
    return Text.concatenate(texts)


def require_text(text: Text, source: Source) -> None:
    if not len(text.rows.ids):
        raise UserError(f"{source_name(source)} is empty; it needs one sentence a line")
