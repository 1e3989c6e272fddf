"""A recipe's stages in order: skipped if done, borrowed if another run has done them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from textgan_tf import __version__, backend
from textgan_tf.config.recipe import Stage
from textgan_tf.console import say
from textgan_tf.data import SPECIALS
from textgan_tf.data.corpus import Corpus
from textgan_tf.errors import UserError
from textgan_tf.inference.model import TextModel
from textgan_tf.runs.folder import CHECKPOINT, SAMPLES, WEIGHTS, RunFolder
from textgan_tf.runs.record import Record
from textgan_tf.runs.weights import named_variables, restore, snapshot
from textgan_tf.storage import write_text
from textgan_tf.training.logger import Logger
from textgan_tf.training.monitors import PairMonitor, SampleMonitor
from textgan_tf.training.reward import Reward
from textgan_tf.training.sharing import SharedStages
from textgan_tf.training.stage_run import Context, StageRun, TrainingState

PROJECTED_WORDS = 2000


def run_stages(
    folder: RunFolder,
    model: TextModel,
    corpus: Corpus,
    reward: Reward | None = None,
    resuming: bool = False,
    last_step: int | None = None,
    shared: Path | None = None,
    process: tuple[int, int] = (0, 1),
) -> None:
    """Train what is left. `last_step` lengthens the last stage."""
    record, config, variables = model.record, model.config, named_variables(model.networks)
    kind = SampleMonitor if corpus.vocabulary.inputs is None else PairMonitor
    monitor = kind(corpus, model.score_tokenizer)
    context = Context(model, corpus, reward, folder, Logger(folder), monitor, process)
    stages = [stage for stage in model.recipe.stages(config) if stage.steps]
    done = {}
    if resuming and folder.has(WEIGHTS):
        done = folder.state(WEIGHTS)["stages"]
        restore(variables, folder.arrays(WEIGHTS))
    has_checkpoint = resuming and folder.has(CHECKPOINT)
    saved = TrainingState(**folder.state(CHECKPOINT)) if has_checkpoint else None
    states = _states(stages, context, done, saved, last_step)

    precision = model.networks["generator"].precision
    for line in corpus.report:
        say(f"data: {line}")
    say(f"{record.model}, preset {record.preset}: {backend.describe()}, {precision}")
    say("plan: " + ", ".join(f"{state.stage} {state.total:,} steps" for state in states))
    if not resuming:
        context.logger.hyperparameters(
            {"model": record.model, "preset": record.preset} | asdict(config)
        )
    store = SharedStages(None if record.base else shared)  # a fingerprint knows no base
    for stage, state, key in zip(stages, states, _fingerprints(record, stages), strict=True):
        if done.get(stage.name, {}).get("step") == state.total:
            continue
        if resuming:
            say(f"resuming {stage.name} at step {state.step}")
            to_come = [each.name for each in stages[stages.index(stage) :]]
            context.logger.rewind(max(each.journal_size for each in states), to_come, state.step)
            resuming = False
        if state.step == 0 and (borrowed := store.fetch(key, variables, context.logger)):
            say(f"{stage.name}: shared with a run that has the same data and settings")
            state = TrainingState(**borrowed)
        else:
            run = StageRun(context, stage, state)
            if state is saved:
                run.load_checkpoint()
            run.run()
            if last_step is None:
                store.put(key, run.changed_weights(), state, context.logger)
        if stage.judge:
            say(f"{stage.name}: kept step {state.kept} of {state.total}")
        state.journal_size = context.logger.size
        done[stage.name] = asdict(state)
        folder.save(WEIGHTS, snapshot(variables), {"stages": done, "finished": stage is stages[-1]})
    if resuming:
        say(f"{folder.home} is finished; train it further with --steps above {states[-1].total}")
    model.stages = done
    if folder.writable:
        _write_examples(context)


def _write_examples(context: Context) -> None:
    """Sentences for `samples.txt` and word vectors for TensorBoard; none of the user's lines."""
    model, tokenizer = context.model, context.model.vocabulary.tokenizer
    lines = context.monitor.examples(model, 100)
    write_text(context.folder.path / SAMPLES, "".join(f"{line}\n" for line in lines))
    ids = np.arange(SPECIALS, len(tokenizer))[:PROJECTED_WORDS]
    words = np.array([tokenizer.show(token).strip() or "␣" for token in ids], object)
    is_shown = ~model.was_read(words)
    vectors = np.asarray(model.networks["generator"].table.numpy())
    context.logger.embeddings(words[is_shown].tolist(), vectors[ids[is_shown]])


def _states(
    stages: Sequence[Stage],
    context: Context,
    done: dict[str, dict[str, Any]],
    saved: TrainingState | None,
    last_step: int | None,
) -> list[TrainingState]:
    states = []
    for stage in stages:
        if saved and saved.stage == stage.name:
            states.append(saved)
        elif stage.name in done:
            states.append(replace(TrainingState(**done[stage.name]), best_score=None))
        else:
            planned = stage.planned_steps(context.model.config, len(context.corpus.train))
            states.append(TrainingState(stage.name, planned))
    if last_step is not None:
        last = states[-1]
        if last_step < last.total:
            raise UserError(
                f"--steps {last_step} differs from this run, whose {last.stage} stage has"
                f" {last.total} steps; with --resume it can only be raised"
            )
        last.total = last_step
    return states


def _fingerprints(record: Record, stages: Sequence[Stage]) -> list[str]:
    """What each stage's result depends on: the data, the settings it reads, the stage before."""
    start = map(record.to_json().get, ("pretrained", "continues"))
    keys = [json.dumps([__version__, record.digests, record.config.backend, *filter(None, start)])]
    for stage in stages:
        settings = record.config.part(stage.reads or type(record.config))
        owner = record.model if stage.reads is None else stage.reads.__name__
        text = json.dumps([keys[-1], owner, stage.name, settings], sort_keys=True)
        keys.append(hashlib.sha256(text.encode()).hexdigest()[:24])
    return keys[1:]
