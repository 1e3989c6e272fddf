"""`train`: checks the request, reads the data, and starts or resumes a run."""

import contextlib
import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import registry
from textgan_tf.config.options import checked
from textgan_tf.config.recipe import Recipe
from textgan_tf.console import say
from textgan_tf.data.sources import Sources
from textgan_tf.errors import TextGANError, UserError
from textgan_tf.inference.arguments import as_path, as_seed
from textgan_tf.runs.folder import CLASSIFIER, WEIGHTS, Hashes, RunFolder
from textgan_tf.runs.record import Record
from textgan_tf.runs.weights import named_variables, snapshot
from textgan_tf.training.continuing import take_over
from textgan_tf.training.data_loading import read_corpus, require_same_text
from textgan_tf.training.hosts import Hosts
from textgan_tf.training.label_check import fetch_label_model, save_label_classifier
from textgan_tf.training.resuming import config_to_resume, restart_stage
from textgan_tf.training.reward import Reward, reward_for
from textgan_tf.training.tuning import Base

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

PathLike = str | os.PathLike[str]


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
    """Train a model, save it in a run folder, and return it.

    Args:
        name: One of `list_models()`.
        data: A path, a list of paths, a list of sentences or a DataFrame; the built-in corpus
            unless given. `valid`, `test` and their `target_` forms take the same.
        out: The run folder; `runs/NAME` unless given.
        preset: "tiny", "quick" (the default), "standard", "large" or "paper".
        resume: A run folder to continue.
        base: A finished run to start from. `reward` and `steer` fine-tune it for a reward, and
            any other model goes on training it on `data`.
        overwrite: Whether to replace a run in `out`. That happens when the new one has finished.
        share: A folder in which runs keep finished stages for each other.
        coordinator, processes, process_id: For training on several hosts.
        **settings: Any other flag of `train.py`, with underscores. `reward` may be a callable.
    """
    settings["data"] = data
    sources, hosts = Sources.taken_from(settings), Hosts(coordinator, processes, process_id)
    reward = None if (wanted := settings.pop("reward", None)) is None else Reward.given(wanted)
    settings |= {"reward": reward.name} if reward else {}
    settings |= {"seed": as_seed(None)} if settings.get("seed", 0) is None else {}
    request = Request(sources, settings, reward, hosts, as_path("share", share) if share else None)
    if resume is not None:
        folder = RunFolder(as_path("resume", resume), writable=process_id == 0)
        if overwrite or base or as_path("out", out or resume).resolve() != folder.path.resolve():
            raise UserError("--resume continues in its folder; drop --out, --overwrite and --base")
        with _explained(folder):
            return _resume(folder, {"model": name, "preset": preset}, request)
    if name is None and not (base and (reward or "label" in settings)):
        raise UserError("name a model with --model (see --list), or a run with --resume")
    recipe = registry.find(name or "reward")
    takes_reward = recipe.needs == "base"
    if (takes_reward and base is None) or (reward and not takes_reward):
        raise UserError("for a reward, give a trained run as --base, and --model reward or steer")
    path = Path("runs", recipe.name) if out is None else as_path("out", out)
    folder = RunFolder(path, writable=process_id == 0)
    start = None if base is None else Base.open(as_path("base", base), path)
    with _explained(folder):
        return _begin(
            folder, recipe, preset or "quick", start, checked("overwrite", overwrite, bool), request
        )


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
        settings, sources = base.settings(recipe, settings, sources), base.sources(sources)
        vocabulary = base.record.vocabulary
    config = recipe.configure(preset, **{"backend": backend.default()} | settings)
    if folder.writable:
        folder.check_free(overwrite)
    continues = base is not None and recipe.needs != "base"
    corpus = read_corpus(recipe, sources, config, vocabulary, extend=continues)
    label_model = fetch_label_model(config, corpus)
    process = request.hosts.join(config)
    reward = reward_for(config, request.reward, corpus)
    from textgan_tf.inference.model import TextModel, build_networks
    from textgan_tf.training.pretrained import start_from
    from textgan_tf.training.runner import run_stages

    described = (corpus.vocabulary, sources.to_json(), corpus.digests)
    record = Record(recipe.name, preset, config, *described, columns=corpus.columns)
    hashes = Hashes(corpus.train_hashes, corpus.read_hashes)
    if base:
        origin: dict[str, Any] = {"continues": base.digest} if continues else {"base": base.record}
        record, hashes = replace(record, **origin), Hashes(*map(np.union1d, hashes, base.hashes))
    # A recipe may still refuse, before anything is written.
    if not any(stage.steps for stage in recipe.stages(config)):
        raise UserError("every stage has 0 steps, so there is nothing to train")
    model = TextModel(record, hashes, build_networks(record, base.weights if base else None))
    if base and continues:
        take_over(base.weights, model.networks)
    elif config.pretrained and not base:
        start_from(config.generator, model.networks, corpus.train)
    variables = named_variables(model.networks)
    with folder.locked():
        if folder.writable:
            folder.check_free(overwrite)  # again: another process may have come and gone
        current = (
            folder.replacement() if folder.holds_a_run() or folder.is_being_replaced() else folder
        )
        current.create(record, hashes)
        if record.starts_from_weights:
            current.save(WEIGHTS, snapshot(variables), {"stages": {}, "finished": False})
        save_label_classifier(current, corpus, sources, label_model)
        run_stages(current, model, corpus, reward, shared=request.shared, process=process)
        return _finished(model, folder, current)


def _resume(folder: RunFolder, identity: dict[str, str | None], request: Request) -> "TextModel":
    if not folder.is_being_replaced():
        folder.read_record()  # so that no lock is left in a folder that is no run
    with folder.locked():
        current = folder.replacement() if folder.is_being_replaced() else folder
        record = current.read_record()
        config, last_step = config_to_resume(current, record, identity, request.settings)
        if record.starts_from_weights and not current.has(WEIGHTS):
            raise UserError(f"{folder.path} never got its first weights; train it with --overwrite")
        sources = request.sources.or_recorded(record.sources)
        corpus = read_corpus(registry.find(record.model), sources, config, record.vocabulary)
        require_same_text(record, corpus, sources)
        process = request.hosts.join(config)
        reward = reward_for(config, request.reward, corpus)
        from textgan_tf.inference.model import TextModel, build_networks
        from textgan_tf.training.runner import run_stages

        if current is not folder:
            say(f"this continues --overwrite; to go on with the old run, delete {current.path}")
        if config.part(type(config)) != record.config.part(type(config)):
            restart_stage(current, record, config)
        record = replace(record, config=config)
        hashes = Hashes(
            current.hashes().train, np.union1d(current.hashes().read, corpus.read_hashes)
        )
        model = TextModel(record, hashes, build_networks(record))
        if not current.has(CLASSIFIER):
            save_label_classifier(current, corpus, sources, fetch_label_model(config, corpus))
        run_stages(current, model, corpus, reward, True, last_step, request.shared, process)
        return _finished(model, folder, current)


def _finished(model: "TextModel", folder: RunFolder, trained_in: RunFolder) -> "TextModel":
    if trained_in is not folder:
        folder.take_replacement()
    model.folder = folder
    return model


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
