"""Sentences with what is known about each, read from sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from textgan_tf.config import TextSettings
from textgan_tf.data.io.inputs import Given, Source, as_sources, source_name
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.text import Text, digest, scramble
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.errors import UserError


@dataclass(frozen=True)
class Examples:
    """Sentences as typed, none of them blank."""

    text: Text
    hashes: np.ndarray  # of each sentence's score tokens
    groups: np.ndarray  # which source it is from
    columns: dict[str, np.ndarray]  # its labels, as typed
    inputs: Text | None = None  # for pairs: the sentence that it answers
    input_hashes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.text)

    @classmethod
    def of(
        cls,
        text: Text,
        settings: TextSettings,
        groups: np.ndarray | None = None,
        columns: dict[str, np.ndarray] | None = None,
        inputs: Text | None = None,
    ) -> "Examples":
        """The lines of `text` that are not blank, and whose input is not."""
        tokenize = ScoreTokenizer.named(settings.tokens, settings.keep_case)
        groups = np.zeros(len(text), np.int32) if groups is None else groups
        filled, input_hashes = text.rows.lengths > 0, None
        if inputs is not None:
            filled, input_hashes = filled & (inputs.rows.lengths > 0), tokenize(inputs).hashes
        hashes = tokenize(text).hashes
        return cls(text, hashes, groups, columns or {}, inputs, input_hashes).take(filled)

    def take(self, rows: np.ndarray) -> "Examples":
        if rows.dtype == bool and rows.all():
            return self
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        inputs: tuple = ()
        if self.inputs is not None and self.input_hashes is not None:
            inputs = (self.inputs.take(rows), self.input_hashes[rows])
        return Examples(
            self.text.take(rows), self.hashes[rows], self.groups[rows], columns, *inputs
        )

    def first(self, count: int) -> "Examples":
        return self.take(np.arange(min(count, len(self))))

    def sample(self, count: int, equal_shares: bool = False) -> "Examples":
        """Up to `count` sentences in a fixed shuffled order, which may take the sources in turn."""
        groups = self.groups * equal_shares
        order = np.lexsort((scramble(np.arange(len(self), dtype=np.uint64)), groups))
        turn = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        return self.take(order[np.argsort(turn, kind="stable")][:count])

    @property
    def keys(self) -> np.ndarray:
        """What makes two examples the same: the sentence, or the input of a pair."""
        return self.hashes if self.input_hashes is None else self.input_hashes

    @property
    def digest(self) -> str:
        """Changes if the text does."""
        inputs = [] if self.input_hashes is None else [self.input_hashes]
        return digest(self.hashes, self.groups, *inputs)


def read_examples(
    sources: Sequence[Source], reader: SourceReader, label_columns: Sequence[str] = ()
) -> Examples:
    """Every sentence of the sources, with its cells of `label_columns`."""
    cells: list[list[str]] = [[] for _ in label_columns]

    def sentences(source: Source) -> Iterator[str]:
        for row in reader.rows(source, label_columns):
            for place, column in enumerate(cells, 1):
                column.append(row[place].strip())
            yield row[0]

    texts = [require_text(Text.from_lines(sentences(source)), source) for source in sources]
    groups = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    columns = {name: np.array(c, object) for name, c in zip(label_columns, cells, strict=True)}
    examples = Examples.of(Text.concatenate(texts), reader.settings, groups, columns)
    if blank := len(groups) - len(examples):
        reader.notes.append(f"skipped {blank:,} blank lines")
    return examples


def read_text(given: Given, reader: SourceReader, name: str = "data") -> Text:
    """Every line of a path, of a list of paths or of a list of sentences, blank ones included."""
    sources = as_sources(given, name)
    texts = (Text.from_lines(row[0] for row in reader.rows(source)) for source in sources)
    return Text.concatenate([require_text(*pair) for pair in zip(texts, sources, strict=True)])


def require_text(text: Text, source: Source) -> Text:
    if not len(text.rows.ids):
        raise UserError(f"{source_name(source)} is empty; it needs one sentence a line")
    return text
