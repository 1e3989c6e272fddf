"""The settings that every model has, and their presets."""

from dataclasses import dataclass
from typing import Any, Literal

from textgan_tf.config.options import Settings, option
from textgan_tf.errors import UserError

PRESETS = ("tiny", "quick", "standard", "large", "paper")
CHARACTERS_PER_WORD = 5
# Pretrained models on Hugging Face, for --generator and --judge.
SHORT_NAMES = {
    "distilgpt2": "distilbert/distilgpt2",
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}


@dataclass(frozen=True, kw_only=True)
class TextSettings(Settings):
    """Reading text."""

    tokens: Literal["word", "space", "char", "wordpiece"] = option(
        "word", "how a sentence is cut into tokens"
    )
    keep_case: bool = option(False, "take The and the as different words, in scores too")
    encoding: str = option("utf-8", "the encoding of the files")
    column: str | None = option(None, "the column of a table to read: its name, or number from 1")
    split_sentences: bool = option(False, "cut running prose into sentences")
    # A run of format 1 must find the same sentences in its files as when it began.
    format_1: bool = option(False, "")


@dataclass(frozen=True, kw_only=True)
class Config(TextSettings):
    """Sizes and training, for every model.

    The defaults are the `quick` preset.
    """

    method: Literal["tuned", "paper"] = option(
        "tuned", "our algorithm, or the authors'; --preset paper implies paper"
    )
    lowercase: bool = option(False, "learn and write lower-case text")
    max_length: int | None = option(
        None, "drop training sentences with more tokens; unset, about the longest 1%", 1, 2048
    )
    vocab_size: int = option(5000, "keep at most this many different words", 1)
    equal_shares: bool = option(False, "give each --data path an equal share of every batch")
    seed: int = option(0, "seeds the weights, the batches and the noise", 0, 2**32 - 1)
    steps: int | None = option(
        None, "cap each stage at this many steps; with --resume, train the last stage this far", 1
    )
    batch_size: int = option(128, "sentences a step", 2)
    generator: str = option(
        "lstm",
        "lstm or transformer; or a pretrained one: distilgpt2, gpt2, smollm2, hf://OWNER/NAME or"
        " a folder",
    )
    pretrained: bool = option(False, "")  # whether it is; its folder may since have gone
    embedding_size: int = option(128, "width of a word vector", 1)
    hidden_size: int = option(256, "width of the generator's hidden layer", 1)
    coverage: bool = option(True, "let the words that an LSTM has written count against the next")
    optimizer: Literal["adam", "sgd"] = option("adam", "the update rule")
    clip_norm: float = option(5.0, "clip each gradient to this global norm", 1e-6)
    keep: Literal["auto", "best", "last"] = option(
        "auto",
        "which validated step a stage ends with; auto is the best, but for teacher forcing on"
        " little text the last",
    )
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lowercase and self.keep_case:
            raise UserError("give --lowercase or --keep-case, not both")

    @property
    def label_columns(self) -> list[str]:
        return []

    @property
    def labels_by_file(self) -> bool:
        return False

    @property
    def network_options(self) -> dict[str, Any]:
        """The arguments that every network takes."""
        return {"precision": self.precision, "seed": self.seed}

    @property
    def objective_options(self) -> dict[str, Any]:
        """The arguments that every objective takes."""
        return {"batch_size": self.batch_size, "clip_norm": self.clip_norm, "seed": self.seed}


_PAPER_SIZES = {
    "vocab_size": 22153,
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
    "standard": {"vocab_size": 10000, "embedding_size": 160, "hidden_size": 384, "validations": 12},
    "large": _PAPER_SIZES,
    "paper": _PAPER_SIZES | {"max_length": 60},
}
# What a pretrained generator changes for every model. A recipe's `pretrained` adds its own.
_FINE_TUNING = {"vocab_size": 20_000, "validations": 3, "validation_size": 500, "log_every": 10}
SHARED_PRETRAINED: dict[str, dict[str, Any]] = {
    "tiny": {"batch_size": 16},
    "quick": _FINE_TUNING | {"batch_size": 32, "validation_size": 256},
    "standard": _FINE_TUNING | {"batch_size": 64},
    "large": _FINE_TUNING | {"batch_size": 128, "validations": 10},
}
# What `--method paper` changes for every model. A recipe's `paper_method` adds its own.
SHARED_PAPER_METHOD = {"lowercase": True, "equal_shares": True, "keep": "last", "coverage": False}
