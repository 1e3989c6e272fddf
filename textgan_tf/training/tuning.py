"""What a run takes from its --base, whether it fine-tunes that for a reward or on new text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textgan_tf.config import flag
from textgan_tf.config.recipe import Recipe
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import digest
from textgan_tf.errors import UserError
from textgan_tf.runs.folder import WEIGHTS, Arrays, Hashes, RunFolder
from textgan_tf.runs.record import Record

# The base's networks and vocabulary fix these.
_FIXED = (
    "tokens",
    "keep_case",
    "lowercase",
    "generator",
    "pretrained",
    "embedding_size",
    "hidden_size",
    "coverage",
)
# A run that goes on training the base takes these too, where it has them.
_SIZES = (
    "method",
    "filters",
    "encoder",
    "code_size",
    "start",
    "prior_parts",
    "head_size",
    "batch_norm",
    "compressed_size",
    "compressor_hidden",
    "discriminator_size",
    "attention",
    "max_clusters",
    "max_branches",
)
_READING = (
    "encoding",
    "column",
    "split_sentences",
    "target_column",
    "label_column",
    "fewest_per_label",
    "label_model",
    "equal_shares",
    "format_1",
)


@dataclass(frozen=True)
class Base:
    record: Record
    weights: Arrays
    hashes: Hashes

    @property
    def digest(self) -> str:
        return digest(*(self.weights[key] for key in sorted(self.weights)))

    @classmethod
    def open(cls, path: Path, out: Path) -> "Base":
        folder = RunFolder(path, writable=False)
        record = folder.read_record()
        if path.resolve() == out.resolve():
            raise UserError("--base is left as it is, so choose another --out")
        if not folder.has(WEIGHTS) or not folder.state(WEIGHTS)["finished"]:
            raise UserError(f"{path} is unfinished; finish it with --resume {path}")
        return cls(record, folder.arrays(WEIGHTS), folder.hashes())

    def settings(
        self, recipe: Recipe[Any], given: dict[str, Any], sources: Sources
    ) -> dict[str, Any]:
        """`given` over the base's own. Without new data, it is read as the base read it."""
        config, root = self.record.config, self.record.root.config
        fixed = {name: getattr(config, name) for name in _FIXED}
        if recipe.needs == "base":
            fixed |= {"max_length": config.max_length, "vocab_size": config.vocab_size}
        elif type(root) is recipe.config:
            fixed |= {name: getattr(root, name) for name in _SIZES if hasattr(root, name)}
        for name, value in fixed.items():
            if given.get(name, value) != value:
                raise UserError(f"{flag(name)} is {value} in --base, and is fixed")
        names = {"precision", *(() if sources.data else _READING)} & {*recipe.config.names()}
        return (
            {name: getattr(config, name) for name in names if hasattr(config, name)} | fixed | given
        )

    def sources(self, given: Sources) -> Sources:
        if given.data:
            return given
        sources = given.or_recorded(self.record.sources)
        for path in (*sources.data, *sources.valid, *sources.test):
            if isinstance(path, Path) and not path.exists():
                raise UserError(f"--base was trained on {path}, which is gone; pass --data")
        return sources
