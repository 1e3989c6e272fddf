"""What a model reads and writes: its tokens, its longest sentence and its labels."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from textgan_tf.data import END, UNKNOWN
from textgan_tf.data.labels import Labels
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers import Tokenizer, Words, tokenizer_from_json
from textgan_tf.errors import UserError

Sentences = str | Iterable[str] | Text
CUT_SHORT = "…"


@dataclass(frozen=True)
class Vocabulary:
    """A tokenizer, with what else a network needs to know about the training text.

    Args:
        tokenizer: Turns lines into ids and back.
        longest: The most tokens in a sentence, without its end token.
        labels: The attributes that sentences are labelled with.
        mean_length: The mean tokens in a training sentence.
        inputs: For pairs, the vocabulary of the sentences that the model is given.
    """

    tokenizer: Tokenizer
    longest: int
    labels: Labels = field(default_factory=Labels)
    mean_length: float = 0.0
    inputs: "Vocabulary | None" = None

    def __len__(self) -> int:
        return len(self.tokenizer)

    @property
    def sequence_length(self) -> int:
        """The columns of a batch: the longest sentence and its end token."""
        return self.longest + 1

    @classmethod
    def learn(cls, sentences: Sentences, size: int = 5000) -> "Vocabulary":
        """The `size` commonest words of `sentences`, with room for the longest of them."""
        text = as_text(sentences)
        if not len(text.rows.ids):
            raise UserError("a vocabulary needs at least one sentence")
        tokenizer, rows = Words.learn(text, size)
        return cls(tokenizer, int(rows.lengths.max()), mean_length=float(rows.lengths.mean()))

    def to_json(self) -> dict[str, Any]:
        return {
            "tokenizer": self.tokenizer.to_json(),
            "longest": self.longest,
            "labels": asdict(self.labels),
            "mean_length": self.mean_length,
            "inputs": self.inputs and self.inputs.to_json(),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Vocabulary":
        tokenizer, labels = tokenizer_from_json(saved["tokenizer"]), Labels(**saved["labels"])
        inputs = saved["inputs"] and cls.from_json(saved["inputs"])
        return cls(tokenizer, saved["longest"], labels, saved["mean_length"], inputs)

    def batch(self, sentences: Sentences) -> np.ndarray:
        """Sentences as (count, sequence_length) token ids. Longer ones are cut."""
        rows = self.tokenizer.encode(as_text(sentences))
        return rows.padded(np.arange(len(rows)), self.sequence_length)

    def prompts(self, sentences: Sentences) -> np.ndarray:
        """As `batch`, for sentences that someone has typed for the model to read."""
        rows = self.tokenizer.encode_prompt(as_text(sentences))
        return rows.padded(np.arange(len(rows)), self.sequence_length)

    def decode(self, batch: Any, prefix: str = "") -> list[str]:
        """(count, time) token ids as text. A row that has no end token ends in an ellipsis."""
        batch = np.asarray(batch)
        lines = self.tokenizer.decode(batch[:, : self.longest], prefix)
        is_whole = (batch == END).any(axis=1).tolist()
        return [line + CUT_SHORT * (not whole) for line, whole in zip(lines, is_whole, strict=True)]

    def show(self, ids: np.ndarray) -> list[str]:
        """Each token on its own, with a name for a special one."""
        names = {END: "⟨end⟩", UNKNOWN: "⟨unknown⟩"}
        return [names.get(token) or self.tokenizer.show(token) for token in ids.tolist()]


def as_text(sentences: Sentences) -> Text:
    """One sentence or several, checked."""
    if isinstance(sentences, Text):
        return sentences
    if isinstance(sentences, str):
        return Text.from_lines([sentences])
    is_table = hasattr(sentences, "columns") or isinstance(sentences, dict)
    if is_table or not isinstance(sentences, Iterable):
        raise UserError(f"expected a sentence or a list of them, not a {type(sentences).__name__}")
    lines = list(sentences)
    for place, line in enumerate(lines):
        if not isinstance(line, str):
            raise UserError(f"sentences must be strings, and item {place} is {line!r}")
    return Text.from_lines(lines)
