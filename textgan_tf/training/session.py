"""`train`: checks the request, reads the data, and starts or resumes a run."""

import contextlib
import dataclasses
import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgan_tf import backend, registry
from textgan_tf.config import Config, flag
from textgan_tf.data.corpus import Corpus, load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.errors import TextGANError, UserError
from textgan_tf.run_folder import Record, RunFolder

if TYPE_CHECKING:
    from textgan_tf.model import TextModel

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Hosts:
    coordinator: str | None = None
    processes: int = 1
    process_id: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.process_id < self.processes:
            raise UserError("--process-id must be at least 0 and below --processes")
        if (self.processes > 1) != bool(self.coordinator):
            raise UserError("--coordinator HOST:PORT and --processes above 1 go together")

    def join(self, config: Config) -> tuple[int, int]:
        backend.start(config.backend)
        devices = backend.distribute(self.coordinator, self.processes, self.process_id)
        for name, size in dataclasses.asdict(config).items():
            if name.endswith("batch_size") and size % devices:
                raise UserError(f"{flag(name)} {size} must be a multiple of the {devices} devices")
        return self.process_id, self.processes


def train(
    name: str | None = None,
    data: Any = None,
    *,
    out: PathLike | None = None,
    preset: str | None = None,
    resume: PathLike | None = None,
    overwrite: bool = False,
    share: PathLike | None = None,
    coordinator: str | None = None,
    processes: int = 1,
    process_id: int = 0,
    **settings: Any,
) -> "TextModel":
    """Train the model `name` and return it. Every flag of `train.py` is a keyword.

    `data`, `valid` and `test` are each a path, a list of paths or a list of sentences.
    """
    settings["data"] = data
    sources, hosts = Sources.taken_from(settings), Hosts(coordinator, processes, process_id)
    shared = Path(share) if share else None
    if resume is not None:
        if overwrite or (out is not None and Path(out).resolve() != Path(resume).resolve()):
            raise UserError("--resume continues in the same folder; drop --out and --overwrite")
        folder = RunFolder(Path(resume), writable=process_id == 0)
        with _explained(folder):
            return _resume(
                folder, sources, {"model": name, "preset": preset}, settings, hosts, shared
            )
    if name is None:
        raise UserError("name a model with --model (see --list), or a run with --resume")
    preset = preset or "quick"
    config = registry.find(name).configure(preset, **{"backend": backend.default()} | settings)
    folder = RunFolder(Path("runs", name) if out is None else Path(out), writable=process_id == 0)
    with _explained(folder):
        if folder.writable:
            folder.check_free(overwrite)
        corpus = _read(sources, config)
        process = hosts.join(config)
        registry.find(name).stages(config)  # a recipe may still refuse, before anything is written
        record = Record(name, preset, config, corpus.vocabulary, sources.to_json(), corpus.digests)
        from textgan_tf.training.runner import run_stages

        with folder.locked():
            if folder.writable:
                folder.check_free(overwrite)  # again: another process may have come and gone
            folder.create(record, corpus.train_hashes)
            return run_stages(folder, record, corpus, shared=shared, process=process)


def _resume(
    folder: RunFolder,
    sources: Sources,
    identity: dict[str, str | None],
    settings: dict[str, Any],
    hosts: Hosts,
    shared: Path | None,
) -> "TextModel":
    record = folder.read_record()
    registry.find(record.model).check_names(settings)
    config = dataclasses.replace(record.config, **settings)
    last_step = config.steps if config.steps != record.config.steps else None
    config = dataclasses.replace(config, steps=record.config.steps)
    before = {"model": record.model, "preset": record.preset} | record.config.part(type(config))
    after = {name: value for name, value in identity.items() if value} | config.part(type(config))
    if changes := [
        f"{flag(k)} was {before[k]}, not {v}" for k, v in after.items() if v != before[k]
    ]:
        raise UserError(f"cannot resume with other settings: {'; '.join(changes)}")

    with folder.locked():
        sources = sources.or_recorded(record.sources)
        corpus = _read(sources, config, record)
        process = hosts.join(config)
        from textgan_tf.training.runner import run_stages

        record = dataclasses.replace(record, config=config)
        return run_stages(folder, record, corpus, True, last_step, shared, process)


def _read(sources: Sources, config: Config, record: Record | None = None) -> Corpus:
    if config.tokens == "wordpiece":
        backend.start(config.backend)  # keras-nlp imports Keras
    corpus = load_corpus(sources, config, record.vocabulary if record else None)
    for split, flag_name in (
        ("train", "data"),
        ("valid", "valid"),
        ("test", "test"),
        ("labels", "data"),
    ):
        if record and corpus.digests[split] != record.digests[split]:
            files = ", ".join(filter(None, sources.to_json()[flag_name])) or "the given sentences"
            what = "labels have" if split == "labels" else f"--{flag_name} text has"
            raise UserError(f"cannot resume: the {what} changed ({files})")
    return corpus


@contextlib.contextmanager
def _explained(folder: RunFolder) -> Iterator[None]:
    """Turn a full disk or full memory into a message that says what to do."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise TextGANError(
            f"no space to write in {folder.path}; what was saved is intact."
            f" Free some, then continue with --resume {folder.path}"
        ) from error
    except Exception as error:
        if not backend.is_out_of_memory(error):
            raise
        raise TextGANError(
            "out of memory: lower --batch-size, or else --max-length, --vocab-size or --hidden-size"
        ) from error
