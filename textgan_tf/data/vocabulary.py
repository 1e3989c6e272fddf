"""What a model reads and writes: its tokens, its longest sentence and its labels."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from textgan_tf.data import END, SPECIALS, UNKNOWN, wordpiece
from textgan_tf.data.labels import Labels
from textgan_tf.data.text import Ragged, Text
from textgan_tf.data.tokenize import Tokenizer

Sentences = str | Iterable[str] | Text


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    longest: int
    tokens: str = "word"
    keep_case: bool = False
    labels: Labels = field(default_factory=Labels)
    mean_length: float = 0.0
    inputs: "Vocabulary | None" = None  # for pairs: of the sentences that the model is given

    def __len__(self) -> int:
        return SPECIALS + len(self.words)

    @property
    def width(self) -> int:
        """Of a batch: the longest sentence and its end token."""
        return self.longest + 1

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.named(self.tokens, self.keep_case)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Vocabulary":
        fields: dict[str, Any] = saved | {"labels": Labels(**saved["labels"])}
        if saved.get("inputs"):
            fields["inputs"] = cls.from_json(saved["inputs"])
        return cls(**fields)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, SPECIALS)}

    def encode(self, text: Text) -> Ragged:
        if self.tokens != "wordpiece":
            ids = np.array([self._ids.get(word, UNKNOWN) for word in text.words], np.int32)
            return Ragged(ids[text.rows.ids], text.rows.lengths)
        pieces = wordpiece.cut(text.words, self.words).take(text.rows.ids)
        return Ragged(pieces.ids, text.rows.sums(pieces.lengths))

    def text(self, sentences: Sentences) -> Text:
        if isinstance(sentences, Text):
            return sentences
        lines = [sentences] if isinstance(sentences, str) else sentences
        return Text.from_lines(lines, self.tokenizer)

    def batch(self, sentences: Sentences) -> np.ndarray:
        """Sentences as a padded (count, width) array; longer ones are cut."""
        rows = self.encode(self.text(sentences))
        return rows.padded(np.arange(len(rows)), self.width)

    def spell(self, ids: np.ndarray) -> list[str]:
        """Each token as it is, with a mark for a special one."""
        marks = {END: "⟨end⟩", UNKNOWN: "⟨unknown⟩"}
        return [marks.get(token) or self.words[token - SPECIALS] for token in ids.tolist()]

    def decode(self, batch: np.ndarray, prefix: str = "") -> list[str]:
        """Rows of ids as readable text, each after `prefix`. Special tokens write nothing."""
        tokenizer, sentences = self.tokenizer, []
        lead = tokenizer.split(prefix)
        for row in batch[:, : max(self.longest - len(lead), 0)].tolist():
            tokens = lead + [self.words[token - SPECIALS] for token in row if token >= SPECIALS]
            words = wordpiece.merge(tokens) if self.tokens == "wordpiece" else tokens
            sentences.append(tokenizer.join(words))
        return sentences


def choose_words(text: Text, size: int, tokens: str) -> list[str]:
    """The commonest tokens, ties in alphabetical order; or subwords learned from them."""
    counts = np.zeros(len(text.words), np.int64)
    np.add.at(counts, text.rows.ids, 1)
    seen = [pair for pair in zip(text.words, counts.tolist(), strict=True) if pair[1]]
    ranked = sorted(seen, key=lambda pair: (-pair[1], pair[0]))
    if tokens == "wordpiece":
        return wordpiece.learn(ranked, size)
    return [word for word, _ in ranked[:size]]
