"""A run on disk. Only JSON and plain arrays, so that opening one runs none of its code."""

import contextlib
import hashlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.runs import migrations
from textgan_tf.runs.migrations import Arrays
from textgan_tf.runs.record import Record
from textgan_tf.storage import PARTIAL, atomic_write, write_text

FORMAT = 4
RECORD, VOCABULARY, LOCK, DIVERGED = "config.json", "vocabulary.json", ".lock", ".diverged"
WEIGHTS, CHECKPOINT, HASHES = "weights.npz", "checkpoint.npz", "hashes.npz"
CLASSIFIER = "classifier.npz"
METRICS, SAMPLES, EVENTS = "metrics.jsonl", "samples.txt", "events.out.tfevents"
PROJECTOR = ("projector_config.pbtxt", "projector_vectors.tsv", "projector_words.tsv")
_OWN = (
    RECORD,
    VOCABULARY,
    WEIGHTS,
    CHECKPOINT,
    HASHES,
    CLASSIFIER,
    METRICS,
    SAMPLES,
    EVENTS,
    DIVERGED,
    *PROJECTOR,
)
_REPLACEMENT, _MOVING_IN = ".replacement", ".moving-in"


class Hashes(NamedTuple):
    """Of sentences, sorted."""

    train: np.ndarray
    read: np.ndarray  # of every line that was read, held-out ones included


class RunFolder:
    """The files of one run.

    Args:
        path: The folder.
        writable: If not, writes are ignored: another process is doing them.
        home: For a replacement, the folder that it will replace, which is what messages name.
    """

    def __init__(self, path: Path, writable: bool = True, home: Path | None = None) -> None:
        self.path, self.writable, self.home, self._seal = path, writable, home or path, ""

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def holds_a_run(self) -> bool:
        return self.has(VOCABULARY) and self.has(HASHES) and self.has(RECORD)

    def check_free(self, overwrite: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file; choose another --out")
        if self.holds_a_run() or self.has(_MOVING_IN) or self.replacement().holds_a_run():
            if not overwrite:
                raise UserError(
                    f"{self.path} already holds a run: continue it with --resume {self.path},"
                    " choose another --out, or replace it with --overwrite"
                )
        elif not self.has(LOCK) and self.path.exists() and any(self.path.iterdir()):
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
            self._finish_moving_in()
            yield

    def create(self, record: Record, hashes: Hashes) -> None:
        if not self.writable:
            return
        self.path.mkdir(exist_ok=True)
        self._remove_run()
        vocabulary = record.vocabulary.to_json()
        described = {"format": FORMAT} | record.to_json()
        self._seal = _seal_of(described, vocabulary)
        write_text(self.path / VOCABULARY, json.dumps(vocabulary, ensure_ascii=False, indent=0))
        self.save(HASHES, {"hashes": hashes.train, "read": hashes.read}, {})
        write_text(self.path / RECORD, json.dumps(described, indent=2) + "\n")

    def replacement(self) -> "RunFolder":
        """Where a run that is to replace this one trains, so that this one stays until it ends."""
        return RunFolder(self.path / _REPLACEMENT, self.writable, self.home)

    def is_being_replaced(self) -> bool:
        return self.has(_MOVING_IN) or self.replacement().has(RECORD)

    def take_replacement(self) -> None:
        """Wherever this is cut short, `--resume` completes it."""
        if self.writable:
            self._remove_run()
            (self.path / _REPLACEMENT).rename(self.path / _MOVING_IN)
            self._finish_moving_in()
            self.read_record()

    def _finish_moving_in(self) -> None:
        if (source := self.path / _MOVING_IN).is_dir() and not source.is_symlink():
            for file in sorted(source.iterdir(), key=lambda file: file.name == RECORD):
                if file.name.startswith(_OWN) and not file.name.endswith(PARTIAL):
                    file.replace(self.path / file.name)
            shutil.rmtree(source)

    def _remove_run(self) -> None:
        for name in _OWN:  # the record goes first and comes back last: without it there is no run
            for old in self.path.glob(f"{name}.*" if name == EVENTS else name):
                old.unlink()

    def read_record(self) -> Record:
        if not self.has(RECORD):
            raise UserError(f"{self.path} is not a run folder: it has no {RECORD}")
        for entry in self.path.iterdir():
            is_odd = not entry.is_file() and entry.name != _REPLACEMENT
            if entry.name.startswith((*_OWN, LOCK, _REPLACEMENT)) and (
                entry.is_symlink() or is_odd
            ):
                raise UserError(f"{entry} is a link or a special file; a run holds plain files")
        with self._reading(RECORD):
            described = json.loads((self.path / RECORD).read_bytes())
            self._require_known(described["format"])
        with self._reading(VOCABULARY):
            vocabulary = json.loads((self.path / VOCABULARY).read_bytes())
        self._seal = _seal_of(described, vocabulary)
        self.state(HASHES)  # checks the seal
        with self._reading(RECORD):
            if (number := described.pop("format")) == 1:
                vocabulary = migrations.vocabulary(vocabulary)
            described = migrations.record(described, number)
            return Record.from_json(described, Vocabulary.from_json(vocabulary))

    def hashes(self) -> Hashes:
        arrays = self.arrays(HASHES)  # format 1 has only those of the training text
        return Hashes(arrays["hashes"], arrays.get("read", arrays["hashes"]))

    def save(self, name: str, arrays: Mapping[str, np.ndarray], state: dict[str, Any]) -> None:
        if self.writable:
            text = json.dumps(state | {"seal": self._seal, "format": FORMAT}).encode()
            contents: dict[str, Any] = {"state": np.frombuffer(text, np.uint8), **arrays}
            with atomic_write(self.path / name) as file:
                np.savez(file, allow_pickle=False, **contents)

    def state(self, name: str) -> dict[str, Any]:
        """The JSON saved with an archive's arrays."""
        return self._format_and_state(name)[1]

    def arrays(self, name: str) -> Arrays:
        number = self._format_and_state(name)[0]
        with self._archive(name) as archive:
            arrays = {key: archive[key] for key in archive.files if key != "state"}
            if number < 2 and name in (WEIGHTS, CHECKPOINT):
                arrays = migrations.weights(arrays)
        return migrations.checkpoint(arrays) if number < 3 and name == CHECKPOINT else arrays

    def _format_and_state(self, name: str) -> tuple[int, dict[str, Any]]:
        """Each archive has its own format, since an old run may be resumed."""
        with self._archive(name) as archive:
            state = dict(json.loads(archive["state"].tobytes()))
            self._require_known(number := state.pop("format", 1))
        if state.pop("seal", None) != self._seal:
            raise UserError(
                f"{self.path}: {RECORD} or {VOCABULARY} was edited, or {name} is from another"
                " run; restore the original files"
            )
        return number, state

    def _require_known(self, number: int) -> None:
        if number > FORMAT:
            raise UserError(
                f"{self.path} has format {number}, newer than this release reads ({FORMAT});"
                " upgrade textgan-tf"
            )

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
