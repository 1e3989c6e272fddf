"""What a run that fine-tunes another takes from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textgan_tf.config import flag
from textgan_tf.data.sources import Sources
from textgan_tf.errors import UserError
from textgan_tf.runs.folder import WEIGHTS, Arrays, Hashes, RunFolder
from textgan_tf.runs.record import Record

# The base's networks and vocabulary fix these.
_FIXED = (
    "tokens",
    "keep_case",
    "lowercase",
    "generator",
    "max_length",
    "vocab_size",
    "embedding_size",
    "hidden_size",
    "coverage",
)
_READING = (
    "encoding",
    "column",
    "split_sentences",
    "target_column",
    "label_column",
    "equal_shares",
    "format_1",
)


@dataclass(frozen=True)
class Base:
    record: Record
    weights: Arrays
    hashes: Hashes

    @classmethod
    def open(cls, path: Path, out: Path) -> "Base":
        folder = RunFolder(path, writable=False)
        record = folder.read_record()
        if path.resolve() == out.resolve():
            raise UserError("--base is left as it is, so choose another --out")
        if not folder.has(WEIGHTS) or not folder.state(WEIGHTS)["finished"]:
            raise UserError(f"{path} is unfinished; finish it with --resume {path}")
        return cls(record, folder.arrays(WEIGHTS), folder.hashes())

    def settings(self, given: dict[str, Any], sources: Sources) -> dict[str, Any]:
        """`given` over the base's own. Without new data, it is read as the base read it."""
        config = self.record.config
        for name in _FIXED:
            if given.get(name, getattr(config, name)) != getattr(config, name):
                raise UserError(f"{flag(name)} is {getattr(config, name)} in --base, and is fixed")
        names = (*_FIXED, "precision", *(() if sources.data else _READING))
        return {name: getattr(config, name) for name in names if hasattr(config, name)} | given

    def sources(self, given: Sources) -> Sources:
        if given.data:
            return given
        sources = given.or_recorded(self.record.sources)
        for path in (*sources.data, *sources.valid, *sources.test):
            if isinstance(path, Path) and not path.exists():
                raise UserError(f"--base was trained on {path}, which is gone; pass --data")
        return sources
