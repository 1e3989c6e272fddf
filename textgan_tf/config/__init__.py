"""Typed, documented, checked settings. Each field is also a flag."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from textgan_tf.errors import UserError

PRESETS = ("tiny", "quick", "standard", "large", "paper")
Tokens = Literal["word", "space", "char", "wordpiece"]


def option(
    default: Any, doc: str, low: float = 0, high: float = math.inf, incidental: bool = False
) -> Any:
    """A setting. Numbers lie in [low, high]; an incidental one may change on resume."""
    metadata = {"doc": doc, "low": low, "high": high, "incidental": incidental}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def field_types(settings: type) -> dict[str, tuple[type, tuple[str, ...]]]:
    """Each field's plain type and, for a Literal, its choices."""
    types: dict[str, tuple[type, tuple[str, ...]]] = {}
    for name, hint in get_type_hints(settings).items():
        if isinstance(hint, UnionType):
            hint = next(part for part in get_args(hint) if part is not NoneType)
        types[name] = (str, get_args(hint)) if get_origin(hint) is Literal else (hint, ())
    return types


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks every field against its type and range."""

    def __post_init__(self) -> None:
        types = field_types(type(self))
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            wanted = _unmet(value, *types[field.name], field.metadata)
            if wanted:
                raise UserError(f"{flag(field.name)} must be {wanted}, not {value!r}")

    def part(self, base: type) -> dict[str, Any]:
        """The values of the fields that `base` declares, less the incidental ones."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(base)
            if not field.metadata.get("incidental")
        }


def _unmet(value: Any, kind: type, choices: tuple[str, ...], limits: Mapping[str, Any]) -> str:
    if choices:
        return "" if value in choices else "one of " + ", ".join(choices)
    if kind not in (int, float):
        return "" if isinstance(value, kind) else f"a {kind.__name__}"
    low, high = limits.get("low", -math.inf), limits.get("high", math.inf)
    is_number = isinstance(value, int | kind) and not isinstance(value, bool)
    if is_number and low <= value <= high and value != math.inf:
        return ""
    noun = "a whole number" if kind is int else "a number"
    return f"{noun} of at least {low}" if high == math.inf else f"{noun} from {low} to {high}"


@dataclass(frozen=True, kw_only=True)
class TextSettings(Settings):
    """How files become tokens."""

    tokens: Tokens = option("word", "how a sentence is cut into tokens")
    keep_case: bool = option(False, "do not lower-case the text")
    encoding: str = option("utf-8", "the encoding of the files")
    column: str | None = option(None, "the column of a CSV, TSV or JSON Lines file to read")
    split_sentences: bool = option(False, "cut running prose into sentences")


@dataclass(frozen=True, kw_only=True)
class Config(TextSettings):
    """What every model reads. The defaults are the `quick` preset."""

    max_length: int = option(32, "drop training sentences with more tokens", 1, 2048)
    vocab_size: int = option(5000, "keep at most this many different tokens", 1)
    seed: int = option(0, "seeds the weights, the batches and the noise", 0, 2**32 - 1)
    steps: int | None = option(
        None, "cap each stage at this many steps; with --resume, train the last stage this far", 1
    )
    batch_size: int = option(128, "sentences a step", 2)
    embedding_size: int = option(128, "width of a word vector", 1)
    hidden_size: int = option(256, "width of the generator's LSTM", 1)
    coverage: bool = option(True, "let the words already written count against the next one")
    optimizer: Literal["adam", "sgd"] = option("adam", "the update rule")
    clip_norm: float = option(5.0, "clip each gradient to this global norm", 1e-6)
    keep: Literal["best", "last"] = option("best", "which validated step a stage ends with")
    validations: int = option(6, "how many times a stage is validated", 1)
    validation_size: int = option(2000, "sentences generated, and read, at each validation", 2)
    precision: Literal["auto", "float32", "bfloat16"] = option(
        "auto", "auto takes bfloat16 where the hardware has it"
    )
    backend: Literal["tensorflow", "jax"] = option(
        "tensorflow", "what Keras runs on", incidental=True
    )
    log_every: int = option(25, "steps between log rows", 1, incidental=True)
    checkpoint_every: int = option(250, "steps between checkpoints", 1, incidental=True)

    @property
    def label_columns(self) -> list[str]:
        return []

    @property
    def labels_by_file(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class LabelledConfig(Config):
    """For a model that can be told what kind of sentence to write."""

    label_column: str | None = option(
        None, "the column of labels, or several joined by commas; an empty cell is unlabelled"
    )
    file_labels: bool = option(True, "label the sentences of several --data files by file name")

    @property
    def label_columns(self) -> list[str]:
        return [name.strip() for name in (self.label_column or "").split(",") if name.strip()]

    @property
    def labels_by_file(self) -> bool:
        return self.file_labels


@dataclass(frozen=True, kw_only=True)
class PairConfig(Config):
    """For a model that writes one sentence in answer to another."""

    target_column: str | None = option(None, "the column of the sentences to write, in pairs")


_PAPER_SIZES = {
    "vocab_size": 22153,
    "max_length": 60,
    "batch_size": 256,
    "embedding_size": 300,
    "hidden_size": 500,
    "checkpoint_every": 1000,
    "validations": 25,
}
SHARED_PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {
        "vocab_size": 1000,
        "batch_size": 32,
        "embedding_size": 32,
        "hidden_size": 64,
        "validations": 2,
        "validation_size": 100,
        "precision": "float32",
    },
    "quick": {},
    "standard": {
        "max_length": 40,
        "vocab_size": 10000,
        "embedding_size": 160,
        "hidden_size": 384,
        "validations": 12,
    },
    "large": _PAPER_SIZES,
    "paper": _PAPER_SIZES | {"keep": "last", "coverage": False},
}
