"""What users give as text, as one of four kinds of source."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textgan_tf.data import oracle
from textgan_tf.data.io.files import Pipe, format_suffix
from textgan_tf.errors import UserError

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
CSV_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (*TEXT_SUFFIXES, *CSV_SUFFIXES, *JSON_SUFFIXES)


@dataclass(frozen=True, eq=False)
class Frame:
    """A pandas DataFrame."""

    table: Any


Source = Path | Pipe | Frame | list[str]  # a Path may be a folder; a list holds sentences
Given = Any  # a path, a list of paths, a list of sentences, a DataFrame, or None


def as_sources(given: Given, name: str = "data") -> list[Source]:
    """A string or a path names a file, and `-` standard input. A list holds paths or sentences.

    "oracle" is SeqGAN's synthetic text, unless a file has that name.
    """
    if given is None:
        return []
    if isinstance(given, str) or _is_source(given):
        return [_source(given, name)]
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        raise UserError(
            f"{name} must be a path, a list of paths, a list of sentences or a DataFrame,"
            f" not a {type(given).__name__}"
        )
    items = list(given)
    for place, item in enumerate(items):
        if not isinstance(item, str) and not _is_source(item):
            raise UserError(f"{name} must hold paths or sentences, and item {place} is {item!r}")
    if all(isinstance(item, str) for item in items) and not _are_paths(items):
        return [items]
    return [_source(item, name) for item in items]


def _is_source(item: Any) -> bool:
    kinds = os.PathLike | Pipe | Frame | oracle.OracleText
    return isinstance(item, kinds) or hasattr(item, "itertuples")


def _source(item: Any, name: str) -> Source:
    if isinstance(item, str | os.PathLike):
        if str(item) == oracle.NAME and not os.path.exists(item):
            splits = {"data": "data", "train": "data", "valid": "valid"}
            return oracle.OracleText(splits.get(name, "test"))
        return Pipe(Path(item)) if Pipe.is_at(Path(item)) else Path(item)
    return item if isinstance(item, Pipe | Frame | list) else Frame(item)


def _are_paths(items: list[str]) -> bool:
    """Also if some are mistyped, so that they are reported and not learned as sentences."""

    def may_be_one(item: str) -> bool:
        return bool(re.search(r"\.\w{1,6}$|[/\\]", item)) or os.path.exists(item) or item == "-"

    def is_one(item: str) -> bool:
        return os.path.exists(item) or (" " not in item and format_suffix(Path(item)) in SUFFIXES)

    if 1 < len(items) < 10 and any(os.path.isfile(item) and Path(item).suffix for item in items):
        return all(may_be_one(item) or " " not in item for item in items)
    return bool(items) and all(map(may_be_one, items)) and 2 * sum(map(is_one, items)) >= len(items)


def source_name(source: Source) -> str:
    if isinstance(source, Path | Pipe):
        return str(source)
    if isinstance(source, oracle.OracleText):
        return oracle.NAME
    return "the DataFrame" if isinstance(source, Frame) else "the list of sentences"
