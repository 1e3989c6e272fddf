"""`train`: checks the request, reads the data, and starts or resumes a run."""

import contextlib
import dataclasses
import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import backend, registry
from textgan_tf.config import Config, flag
from textgan_tf.data.corpus import Corpus, load_corpus
from textgan_tf.data.reward import Reward
from textgan_tf.data.sources import Sources
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import TextGANError, UserError
from textgan_tf.recipe import Recipe
from textgan_tf.run_folder import HASHES, WEIGHTS, Record, RunFolder
from textgan_tf.settings import TuningConfig
from textgan_tf.training.tuning import Base, reward_for
from textgan_tf.weights import named_variables, restore, snapshot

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
    shared = Path(share) if share else None
    reward = None if (wanted := settings.pop("reward", None)) is None else Reward.given(wanted)
    settings |= {"reward": reward.name} if reward else {}
    if resume is not None:
        if overwrite or base or (out is not None and Path(out).resolve() != Path(resume).resolve()):
            raise UserError(
                "--resume continues in the same folder; drop --out, --overwrite and --base"
            )
        folder = RunFolder(Path(resume), writable=process_id == 0)
        identity = {"model": name, "preset": preset}
        with _explained(folder):
            return _resume(folder, sources, identity, settings, hosts, shared, reward)
    if name is None and base is None:
        raise UserError("name a model with --model (see --list), or a run with --resume")
    recipe, preset = registry.find(name or "reward"), preset or "quick"
    if (recipe.needs == "base") != (base is not None) or (reward and base is None):
        raise UserError(
            "to fine-tune, name a trained run with --base DIR, and use --model reward or steer"
        )
    if base is not None and processes > 1:
        raise UserError("fine-tuning calls Python in every step, so it runs on one host")
    folder = RunFolder(Path("runs", recipe.name) if out is None else Path(out), process_id == 0)
    start = None if base is None else Base.open(Path(base), folder.path)
    if start:
        settings, sources = start.settings(settings, sources), start.sources(sources)
    config = recipe.configure(preset, **{"backend": backend.default()} | settings)
    with _explained(folder):
        if folder.writable:
            folder.check_free(overwrite)
        corpus = _read(recipe, sources, config, start.record.vocabulary if start else None, reward)
        process = hosts.join(config)
        described = (corpus.vocabulary, sources.to_json(), corpus.digests)
        record = Record(recipe.name, preset, config, *described, start.record if start else None)
        from textgan_tf.model import TextModel
        from textgan_tf.training.runner import run_stages

        hashes = (
            np.union1d(corpus.train_hashes, start.train_hashes) if start else corpus.train_hashes
        )
        # A recipe may still refuse, before anything is written.
        model, _ = TextModel(record, hashes), recipe.stages(config)
        with folder.locked():
            if folder.writable:
                folder.check_free(overwrite)  # again: another process may have come and gone
            folder.create(record, hashes)
            if start:
                variables = named_variables(model.networks)
                restore({key: variables[key] for key in start.weights}, start.weights)
                folder.save(WEIGHTS, snapshot(variables), {"stages": {}, "finished": False})
            return run_stages(folder, model, corpus, shared=shared, process=process)


def _resume(
    folder: RunFolder,
    sources: Sources,
    identity: dict[str, str | None],
    settings: dict[str, Any],
    hosts: Hosts,
    shared: Path | None,
    reward: Reward | None,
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
        corpus = _read(registry.find(record.model), sources, config, record.vocabulary, reward)
        _require_same_text(record, corpus, sources)
        if record.base and not folder.has(WEIGHTS):
            raise UserError(
                f"{folder.path} never got its base's weights; train it with --overwrite"
            )
        process = hosts.join(config)
        from textgan_tf.model import TextModel
        from textgan_tf.training.runner import run_stages

        model = TextModel(
            dataclasses.replace(record, config=config), folder.arrays(HASHES)["hashes"]
        )
        return run_stages(folder, model, corpus, True, last_step, shared, process)


def _read(
    recipe: Recipe[Any],
    sources: Sources,
    config: Config,
    vocabulary: Vocabulary | None,
    reward: Reward | None,
) -> Corpus:
    takes_pairs = recipe.needs == "pairs" or bool(vocabulary and vocabulary.inputs)
    if takes_pairs and not (sources.data and sources.are_pairs(config)):
        raise UserError(f"{recipe.name} needs pairs: --data with --target-data or --target-column")
    if sources.are_pairs(config) and not takes_pairs:
        raise UserError(f"{recipe.name} does not read pairs; use --model seq2seq")
    if config.tokens == "wordpiece":
        backend.start(config.backend)  # keras-nlp imports Keras
    corpus = load_corpus(sources, config, vocabulary)
    if recipe.needs == "labels" and not (corpus.train.labels >= 0).any():
        raise UserError(f"{recipe.name} needs labels: --label-column, or several --data files")
    if isinstance(config, TuningConfig):
        return dataclasses.replace(corpus, reward=reward_for(config, reward, corpus))
    return corpus


def _require_same_text(record: Record, corpus: Corpus, sources: Sources) -> None:
    for split, flag_name in (
        ("train", "data"),
        ("valid", "valid"),
        ("test", "test"),
        ("labels", "data"),
    ):
        if corpus.digests[split] != record.digests[split]:
            paths = sources.to_json()[flag_name] + sources.to_json()[f"target_{flag_name}"]
            files = ", ".join(filter(None, paths)) or "the given sentences"
            what = "labels have" if split == "labels" else f"--{flag_name} text has"
            raise UserError(f"cannot resume: the {what} changed ({files})")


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
