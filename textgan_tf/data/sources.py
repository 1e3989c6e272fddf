"""Where a run's text comes from, and its division into training, validation and test."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from textgan_tf.config import Config, TextSettings
from textgan_tf.data.builtin import state_of_the_union
from textgan_tf.data.io.read import Given, Source, as_sources, read_text, require_text, source_name
from textgan_tf.data.labels import MOST_COMBINATIONS
from textgan_tf.data.pairs import Pairs, read_pairs
from textgan_tf.data.text import Text, scramble
from textgan_tf.errors import UserError

HELD_OUT_SHARE = 0.05
FEWEST_TO_SPLIT = 200
FILE_LABEL = "file"


@dataclass(frozen=True)
class Sources:
    """With no `data`, the built-in corpus."""

    data: list[Source] = field(default_factory=list)
    valid: list[Source] = field(default_factory=list)
    test: list[Source] = field(default_factory=list)
    # For pairs: the answers to each of those.
    target_data: list[Source] = field(default_factory=list)
    target_valid: list[Source] = field(default_factory=list)
    target_test: list[Source] = field(default_factory=list)

    def are_pairs(self, config: Config) -> bool:
        targets = self.target_data or self.target_valid or self.target_test
        return bool(targets or getattr(config, "target_column", None))

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> "Sources":
        """Remove the data arguments from `arguments`."""
        given: dict[str, Given] = {name: arguments.pop(name, None) for name in SOURCE_NAMES}
        return cls(**{name: as_sources(value) for name, value in given.items()})

    def to_json(self) -> dict[str, list[str | None]]:
        """Absolute paths. Sentences given from Python are not recorded, and stand as null."""
        return {
            name: [str(s.absolute()) if isinstance(s, Path) else None for s in getattr(self, name)]
            for name in SOURCE_NAMES
        }

    def or_recorded(
        self, recorded: dict[str, list[str | None]], names: Sequence[str] = ()
    ) -> "Sources":
        """Fill what was not given from a run folder's record: `names`, or else everything."""
        filled = {}
        for name in names or SOURCE_NAMES:
            if not getattr(self, name):
                paths = recorded.get(name, [])
                if None in paths:
                    raise UserError(f"this run's {name} was a Python list; give it again")
                filled[name] = [Path(path) for path in paths if path]
        return dataclasses.replace(self, **filled)  # type: ignore[arg-type]


SOURCE_NAMES = [source.name for source in dataclasses.fields(Sources)]


@dataclass(frozen=True)
class Examples:
    """Sentences, with what is known about each."""

    text: Text
    groups: np.ndarray  # which source it is from
    columns: dict[str, np.ndarray]
    pairs: Pairs | None = None

    def __len__(self) -> int:
        return len(self.text)

    @classmethod
    def plain(cls, text: Text, pairs: Pairs | None = None) -> "Examples":
        """From one source, without labels."""
        return cls(text, np.zeros(len(text), np.int32), {}, pairs)

    def take(self, rows: np.ndarray) -> "Examples":
        if rows.dtype == bool and rows.all():
            return self
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        pairs = self.pairs and self.pairs.take(rows)
        return Examples(self.text.take(rows), self.groups[rows], columns, pairs)

    @property
    def keys(self) -> np.ndarray:
        """What makes two examples the same: the sentence, or the input of a pair."""
        return (self.pairs.inputs if self.pairs else self.text).hashes


def read_examples(
    sources: Sequence[Source], config: Config, report: list[str], file_labels: Sequence[str] = ()
) -> Examples:
    """Read sources, and drop the blank lines. `file_labels` are those of the training files."""
    names = config.label_columns
    texts, cells = zip(*(read_text(source, config, names) for source in sources), strict=True)
    for text, source in zip(texts, sources, strict=True):
        require_text(text, source)
    groups = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    columns = {name: np.concatenate([c[at] for c in cells]) for at, name in enumerate(names)}
    if file_labels:
        # Held-out files are matched to the training files by name, or else by position.
        own = _file_labels(sources)
        by_position = len(own) == len(file_labels) and not set(own) <= set(file_labels)
        columns[FILE_LABEL] = np.array(file_labels if by_position else own, object)[groups]
    examples = Examples(Text.concatenate(texts), groups, columns)
    filled = examples.text.rows.lengths > 0
    if not filled.all():
        report.append(f"skipped {np.sum(~filled):,} blank lines")
    return examples.take(filled)


def read_paired_examples(
    inputs: Sequence[Source],
    targets: Sequence[Source],
    settings: TextSettings,
    column: str | None,
    report: list[str],
) -> Examples:
    """Read pairs, and drop those with a blank side."""
    text, pairs, groups = read_pairs(inputs, targets, settings, column)
    filled = (text.rows.lengths > 0) & (pairs.inputs.rows.lengths > 0)
    if not filled.any():
        raise UserError(f"no line of {source_name(inputs[0])} has both an input and an answer")
    if not filled.all():
        report.append(f"skipped {np.sum(~filled):,} pairs with a blank side")
    return Examples(text, groups, {}, pairs).take(filled)


def read_split(
    sources: Sources, name: str, config: Config, report: list[str], file_labels: Sequence[str] = ()
) -> Examples:
    """The files given as "data", "valid" or "test"."""
    files = getattr(sources, name)
    if not sources.are_pairs(config):
        return read_examples(files, config, report, file_labels)
    targets, column = getattr(sources, f"target_{name}"), getattr(config, "target_column", None)
    if not targets and not column:
        raise UserError(f"--{name} needs --target-{name}, the sentences that answer it")
    return read_paired_examples(files, targets, config, column, report)


def labels_of_files(data: Sequence[Source], config: Config) -> list[str]:
    """A label for each training file, where file names are the labels."""
    by_file = config.labels_by_file and not config.label_columns
    return _file_labels(data) if by_file and 2 <= len(data) <= MOST_COMBINATIONS else []


def _file_labels(sources: Sequence[Source]) -> list[str]:
    """`books.train.txt` is "books"; where that does not tell the files apart, more of the path."""
    paths = [Path(source_name(source).casefold()) for source in sources]
    options = (
        [path.name.partition(".")[0] for path in paths],
        [path.absolute().parent.name for path in paths],
        [path.name for path in paths],
    )
    fallback = [str(number) for number in range(1, len(paths) + 1)]
    return next((names for names in options if len(set(names) - {""}) == len(paths)), fallback)


def read_splits(sources: Sources, config: Config, report: list[str]) -> dict[str, Examples]:
    """Hold out by a hash of the sentence, so copies stay together whatever the seed or order."""
    for name in ("data", "valid", "test"):
        if getattr(sources, f"target_{name}") and not getattr(sources, name):
            raise UserError(f"--target-{name} needs --{name}, the sentences that it answers")
    if not sources.data:
        sources = dataclasses.replace(sources, data=[state_of_the_union()])
        report.append("State of the Union addresses since 1946 (the American Presidency Project)")
    file_labels = labels_of_files(sources.data, config)
    train = read_split(sources, "data", config, report, file_labels)
    given = {"valid": sources.valid, "test": sources.test}
    keys = train.keys
    can_split = len(np.unique(keys[:1_000_000])) >= FEWEST_TO_SPLIT
    slots = scramble(keys) % round(1 / HELD_OUT_SHARE)
    splits, kept = {}, np.ones(len(train), bool)
    for slot, (name, files) in enumerate(given.items()):
        if files:
            splits[name] = read_split(sources, name, config, report, file_labels)
            if shared := np.isin(splits[name].keys, keys).sum():
                report.append(f"{shared:,} of the --{name} sentences are also in --data")
        elif can_split and np.any(slots == slot):
            splits[name] = train.take(slots == slot)
            kept &= slots != slot
    train = train.take(kept)
    if len(splits) < len(given):
        what = "validating" if "valid" not in splits else "testing"
        report.append(f"too small to hold sentences out: {what} on the training text")
    return {"train": train} | {name: splits.get(name, train) for name in given}
