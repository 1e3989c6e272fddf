"""A run on disk. Only JSON and plain arrays, so that opening one runs none of its code."""

import contextlib
import dataclasses
import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from textgan_tf.config import Config, registry
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.storage import PARTIAL, atomic_write, write_text

FORMAT = 1
RECORD, VOCABULARY, LOCK = "config.json", "vocabulary.json", ".lock"
WEIGHTS, CHECKPOINT, HASHES = "weights.npz", "checkpoint.npz", "hashes.npz"
METRICS, SAMPLES, EVENTS = "metrics.jsonl", "samples.txt", "events.out.tfevents"
_OWN = (RECORD, VOCABULARY, WEIGHTS, CHECKPOINT, HASHES, METRICS, SAMPLES, EVENTS)
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Record:
    """What a run is. It does not change once training has begun."""

    model: str
    preset: str
    config: Config
    vocabulary: Vocabulary
    sources: dict[str, list[str | None]]
    digests: dict[str, str]
    base: "Record | None" = None  # the run that this one fine-tunes

    @property
    def root(self) -> "Record":
        return self if self.base is None else self.base.root

    def to_json(self) -> dict[str, Any]:
        """Without the vocabulary, which has a file of its own."""
        described = {
            name: getattr(self, name) for name in ("model", "preset", "sources", "digests")
        }
        described["config"] = dataclasses.asdict(self.config)
        return described | ({"base": self.base.to_json()} if self.base else {})

    @classmethod
    def from_json(cls, described: dict[str, Any], vocabulary: Vocabulary) -> "Record":
        recipe = registry.find(described["model"])
        config = recipe.config(**described["config"])
        base = cls.from_json(described["base"], vocabulary) if recipe.needs == "base" else None
        fields: dict[str, Any] = described | {"config": config, "base": base}
        return cls(**fields, vocabulary=vocabulary)


class RunFolder:
    def __init__(self, path: Path, writable: bool = True) -> None:
        """A folder that is not `writable` ignores writes: another process is doing them."""
        self.path, self.writable, self._seal = path, writable, ""

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def check_free(self, overwrite: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file; choose another --out")
        is_run = self.has(VOCABULARY) and self.has(HASHES) and self.has(RECORD)
        if is_run and not overwrite:
            raise UserError(
                f"{self.path} already holds a run: continue it with --resume {self.path},"
                " choose another --out, or replace it with --overwrite"
            )
        if not is_run and not self.has(LOCK) and self.path.exists() and any(self.path.iterdir()):
            raise UserError(f"{self.path} holds other files; choose a new or empty --out")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock if this one dies."""
        import filelock

        if not self.writable:
            yield
            return
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise UserError(f"another process is training in {self.path}") from None
        with held:
            for leftover in self.path.glob(f"*{PARTIAL}"):
                leftover.unlink()
            yield

    def create(self, record: Record, train_hashes: np.ndarray) -> None:
        if not self.writable:
            return
        for name in _OWN:  # the record goes first and comes back last: without it there is no run
            for old in self.path.glob(f"{name}.*" if name == EVENTS else name):
                old.unlink()
        vocabulary = record.vocabulary.to_json()
        described = {"format": FORMAT} | record.to_json()
        self._seal = _seal_of(described, vocabulary)
        write_text(self.path / VOCABULARY, json.dumps(vocabulary, ensure_ascii=False, indent=0))
        self.save(HASHES, {"hashes": train_hashes}, {})
        write_text(self.path / RECORD, json.dumps(described, indent=2) + "\n")

    def read_record(self) -> Record:
        if not self.has(RECORD):
            raise UserError(f"{self.path} is not a run folder: it has no {RECORD}")
        for entry in self.path.iterdir():
            if entry.name.startswith((*_OWN, LOCK)) and (entry.is_symlink() or not entry.is_file()):
                raise UserError(f"{entry} is a link or a special file; a run holds plain files")
        with self._reading(RECORD):
            described = json.loads((self.path / RECORD).read_bytes())
            if described["format"] > FORMAT:
                raise UserError(
                    f"{self.path} has format {described['format']}, newer than this release"
                    f" reads ({FORMAT}); upgrade textgan-tf"
                )
        with self._reading(VOCABULARY):
            vocabulary = json.loads((self.path / VOCABULARY).read_bytes())
        self._seal = _seal_of(described, vocabulary)
        self.state(HASHES)  # checks the seal
        with self._reading(RECORD):
            del described["format"]
            return Record.from_json(described, Vocabulary.from_json(vocabulary))

    def save(self, name: str, arrays: Mapping[str, np.ndarray], state: dict[str, Any]) -> None:
        if self.writable:
            text = json.dumps(state | {"seal": self._seal}).encode()
            contents: dict[str, Any] = {"state": np.frombuffer(text, np.uint8), **arrays}
            with atomic_write(self.path / name) as file:
                np.savez(file, allow_pickle=False, **contents)

    def state(self, name: str) -> dict[str, Any]:
        """The JSON saved with an archive's arrays."""
        with self._archive(name) as archive:
            state = dict(json.loads(archive["state"].tobytes()))
        if state.pop("seal", None) != self._seal:
            raise UserError(
                f"{self.path}: {RECORD} or {VOCABULARY} was edited, or {name} is from another"
                " run; restore the original files"
            )
        return state

    def arrays(self, name: str) -> Arrays:
        self.state(name)
        with self._archive(name) as archive:
            return {key: archive[key] for key in archive.files if key != "state"}

    @contextlib.contextmanager
    def _archive(self, name: str) -> Iterator[Any]:
        with (
            self._reading(name),
            (self.path / name).open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
        ):
            assert archive.zip is not None
            if any(member.compress_type for member in archive.zip.infolist()):
                raise ValueError("compressed")  # never written so, and could be a bomb
            yield archive

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        broken = (ValueError, LookupError, TypeError, AttributeError, EOFError, RuntimeError)
        try:
            yield
        except UserError:
            raise
        except (*broken, OSError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            problem = "is damaged or cut short" if self.has(name) else "is missing"
            raise UserError(f"{self.path / name} {problem}; restore it from a copy") from error


def _seal_of(*documents: Any) -> str:
    return hashlib.sha256(json.dumps(documents, sort_keys=True).encode()).hexdigest()
