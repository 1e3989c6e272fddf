"""`train`: checks the request, reads the data, and starts or resumes a run."""

import contextlib
import errno
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import Config, flag, registry
from textgan_tf.config.recipe import Recipe
from textgan_tf.data.sources import Sources
from textgan_tf.errors import TextGANError, UserError
from textgan_tf.runs.folder import HASHES, WEIGHTS, Record, RunFolder
from textgan_tf.runs.weights import named_variables, restore, snapshot
from textgan_tf.settings import TuningConfig
from textgan_tf.training.data_loading import read_corpus, require_same_text
from textgan_tf.training.reward import Reward
from textgan_tf.training.tuning import Base

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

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
        alone = isinstance(config, TuningConfig)
        if alone and self.processes > 1:
            raise UserError("fine-tuning calls Python in every step, so it runs on one device")
        backend.start(config.backend)
        devices = backend.distribute(self.coordinator, self.processes, self.process_id, alone)
        for name, size in asdict(config).items():
            if name.endswith("batch_size") and size % devices:
                raise UserError(f"{flag(name)} {size} must be a multiple of the {devices} devices")
        return self.process_id, self.processes


@dataclass(frozen=True)
class Request:
    """What starting and resuming both take."""

    sources: Sources
    settings: dict[str, Any]
    reward: Reward | None
    hosts: Hosts
    shared: Path | None


def train(
    name: str | None = None,
    data: Any = None,
    *,
    out: PathLike | None = None,
    preset: str | None = None,
    resume: PathLike | None = None,
    base: PathLike | None = None,
    overwrite: bool = False,
    share: PathLike | None = None,
    coordinator: str | None = None,
    processes: int = 1,
    process_id: int = 0,
    **settings: Any,
) -> "TextModel":
    """Train the model `name` and return it. Every flag of `train.py` is a keyword.

    `data`, `valid` and `test` are each a path, a list of paths or a list of sentences.
    `reward` may be a callable.
    """
    settings["data"] = data
    sources, hosts = Sources.taken_from(settings), Hosts(coordinator, processes, process_id)
    reward = None if (wanted := settings.pop("reward", None)) is None else Reward.given(wanted)
    settings |= {"reward": reward.name} if reward else {}
    request = Request(sources, settings, reward, hosts, Path(share) if share else None)
    if resume is not None:
        if overwrite or base or (out is not None and Path(out).resolve() != Path(resume).resolve()):
            raise UserError("--resume continues in its folder; drop --out, --overwrite and --base")
        folder = RunFolder(Path(resume), writable=process_id == 0)
        with _explained(folder):
            return _resume(folder, {"model": name, "preset": preset}, request)
    if name is None and base is None:
        raise UserError("name a model with --model (see --list), or a run with --resume")
    recipe = registry.find(name or "reward")
    if (recipe.needs == "base") != (base is not None) or (reward and base is None):
        raise UserError("to fine-tune, give a trained run as --base, and --model reward or steer")
    folder = RunFolder(Path("runs", recipe.name) if out is None else Path(out), process_id == 0)
    start = None if base is None else Base.open(Path(base), folder.path)
    with _explained(folder):
        return _begin(folder, recipe, preset or "quick", start, overwrite, request)


def _begin(
    folder: RunFolder,
    recipe: Recipe[Any],
    preset: str,
    base: Base | None,
    overwrite: bool,
    request: Request,
) -> "TextModel":
    sources, settings, vocabulary = request.sources, request.settings, None
    if base:
        settings, sources = base.settings(settings, sources), base.sources(sources)
        vocabulary = base.record.vocabulary
    config = recipe.configure(preset, **{"backend": backend.default()} | settings)
    if folder.writable:
        folder.check_free(overwrite)
    corpus = read_corpus(recipe, sources, config, vocabulary, request.reward)
    process = request.hosts.join(config)
    from textgan_tf.inference.model import TextModel
    from textgan_tf.training.runner import run_stages

    record = Record(
        recipe.name, preset, config, corpus.vocabulary, sources.to_json(), corpus.digests
    )
    hashes = corpus.train_hashes
    if base:
        record, hashes = replace(record, base=base.record), np.union1d(hashes, base.train_hashes)
    # A recipe may still refuse, before anything is written.
    recipe.stages(config)
    model = TextModel(record, hashes)
    with folder.locked():
        if folder.writable:
            folder.check_free(overwrite)  # again: another process may have come and gone
        folder.create(record, hashes)
        if base:
            variables = named_variables(model.networks)
            restore({key: variables[key] for key in variables if key in base.weights}, base.weights)
            folder.save(WEIGHTS, snapshot(variables), {"stages": {}, "finished": False})
        return run_stages(folder, model, corpus, shared=request.shared, process=process)


def _resume(folder: RunFolder, identity: dict[str, str | None], request: Request) -> "TextModel":
    record = folder.read_record()
    recipe = registry.find(record.model)
    recipe.check_names(request.settings)
    config = replace(record.config, **request.settings)
    last_step = config.steps if config.steps != record.config.steps else None
    config = replace(config, steps=record.config.steps)
    before = {"model": record.model, "preset": record.preset} | record.config.part(type(config))
    after = {name: value for name, value in identity.items() if value} | config.part(type(config))
    if changes := [
        f"{flag(k)} was {before[k]}, not {v}" for k, v in after.items() if v != before[k]
    ]:
        raise UserError(f"cannot resume with other settings: {'; '.join(changes)}")
    if record.base and not folder.has(WEIGHTS):
        raise UserError(f"{folder.path} never got its base's weights; train it with --overwrite")

    with folder.locked():
        sources = request.sources.or_recorded(record.sources)
        corpus = read_corpus(recipe, sources, config, record.vocabulary, request.reward)
        require_same_text(record, corpus, sources)
        process = request.hosts.join(config)
        from textgan_tf.inference.model import TextModel
        from textgan_tf.training.runner import run_stages

        model = TextModel(replace(record, config=config), folder.arrays(HASHES)["hashes"])
        return run_stages(folder, model, corpus, True, last_step, request.shared, process)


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
