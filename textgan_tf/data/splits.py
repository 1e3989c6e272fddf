"""A run's text, divided into training, validation and test."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from textgan_tf.config import Config
from textgan_tf.data.builtin import state_of_the_union
from textgan_tf.data.examples import Examples, read_examples
from textgan_tf.data.file_labels import FILE_LABEL, file_labels, match_by_name
from textgan_tf.data.io.inputs import Source, source_name
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.labels import UNLABELLED, label_key
from textgan_tf.data.pairs import read_pairs
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import scramble
from textgan_tf.errors import UserError

HELD_OUT_SHARE = 0.05
FEWEST_TO_SPLIT = 200
MOST_LABELLED_FILES = 256  # more are documents, not kinds of text


def read_splits(sources: Sources, config: Config, reader: SourceReader) -> dict[str, Examples]:
    """Hold out by a hash of the sentence, so copies stay together whatever the seed or order."""
    for name in ("data", "valid", "test"):
        if getattr(sources, f"target_{name}") and not getattr(sources, name):
            raise UserError(f"--target-{name} needs --{name}, the sentences that it answers")
    if not sources.data:
        sources = dataclasses.replace(sources, data=[state_of_the_union()])
        reader.notes.append(
            "State of the Union addresses since 1946 (the American Presidency Project)"
        )
    train = read_split(sources, "data", config, reader)
    can_split = np.count_nonzero(np.diff(np.sort(train.keys))) + 1 >= FEWEST_TO_SPLIT
    slots = (scramble(train.keys) % round(1 / HELD_OUT_SHARE)).astype(int)
    slots[_of_rare_labels(train, slots > 1, getattr(config, "fewest_per_label", 0))] = -1
    splits, kept = {}, np.ones(len(train), bool)
    for slot, name in enumerate(("valid", "test")):
        if getattr(sources, name):
            splits[name] = read_split(sources, name, config, reader)
            if shared := np.isin(splits[name].keys, train.keys).sum():
                reader.notes.append(f"{shared:,} of the --{name} sentences are also in --data")
        elif can_split and np.any(slots == slot):
            splits[name] = train.take(slots == slot)
            kept &= slots != slot
    reader.require_column_used()
    train = train.take(kept)
    if len(splits) < 2:
        what = "validating" if "valid" not in splits else "testing"
        reader.notes.append(f"too small to hold sentences out: {what} on the training text")
    return {"train": train} | {name: splits.get(name, train) for name in ("valid", "test")}


def _of_rare_labels(examples: Examples, is_left: np.ndarray, fewest: int) -> np.ndarray:
    """The sentences of the labels of which `is_left` would keep too few, and their copies."""
    is_rare = np.zeros(len(examples), bool)
    for cells in examples.columns.values():
        keys = list(map(label_key, cells))
        left = Counter(itertools.compress(keys, is_left))
        is_rare |= [bool(key) and left[key] < fewest for key in keys]
    return np.isin(examples.keys, examples.keys[is_rare])


def read_split(sources: Sources, name: str, config: Config, reader: SourceReader) -> Examples:
    """The files given as "data", "valid" or "test"."""
    files = getattr(sources, name)
    if sources.are_pairs(config):
        targets, column = getattr(sources, f"target_{name}"), getattr(config, "target_column", None)
        if not targets and not column:
            raise UserError(f"--{name} needs --target-{name}, the sentences that answer it")
        return read_pairs(files, targets, reader, column)
    examples = read_examples(files, reader, config.label_columns)
    by_file = config.labels_by_file and not config.label_columns
    if not by_file or not 2 <= len(sources.data) <= MOST_LABELLED_FILES:
        return examples
    places = range(len(files)) if name == "data" else _held_out_places(files, sources.data, reader)
    labels = np.array([*file_labels(sources.data), ""], object)[places]
    return dataclasses.replace(examples, columns={FILE_LABEL: labels[examples.groups]})


def _held_out_places(
    files: Sequence[Source], training: Sequence[Source], reader: SourceReader
) -> list[int]:
    places = match_by_name(files, training)
    for file, place in zip(files, places, strict=True):
        if place == UNLABELLED:
            reader.notes.append(
                f"{source_name(file)} is named like no --data file, so has no label"
            )
    return places
