"""A recipe's stages in order: skipped if done, borrowed if another run has done them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from textgan_tf import __version__, backend
from textgan_tf.config.recipe import Stage
from textgan_tf.console import say
from textgan_tf.data.corpus import Corpus
from textgan_tf.errors import UserError
from textgan_tf.inference.model import TextModel
from textgan_tf.runs.folder import CHECKPOINT, SAMPLES, WEIGHTS, Record, RunFolder
from textgan_tf.runs.weights import named_variables, restore, snapshot
from textgan_tf.storage import write_text
from textgan_tf.training.logger import Journal
from textgan_tf.training.monitors import PairJudge, SampleJudge
from textgan_tf.training.sharing import SharedStages
from textgan_tf.training.stage_run import Position, StageRun, Workplace


def run_stages(
    folder: RunFolder,
    model: TextModel,
    corpus: Corpus,
    resuming: bool = False,
    last_step: int | None = None,
    shared: Path | None = None,
    process: tuple[int, int] = (0, 1),
) -> TextModel:
    """Train what is left. `last_step` lengthens the last stage."""
    record, config, variables = model.record, model.config, named_variables(model.networks)
    judge = SampleJudge(corpus) if corpus.vocabulary.inputs is None else PairJudge(corpus)
    work = Workplace(model, corpus, folder, Journal(folder), judge, process)
    stages = [stage for stage in model.recipe.stages(config) if stage.steps]
    if not stages:
        raise UserError("every stage has 0 steps, so there is nothing to train")
    done = {}
    if resuming and folder.has(WEIGHTS):
        done = folder.state(WEIGHTS)["stages"]
        restore(variables, folder.arrays(WEIGHTS))
    has_checkpoint = resuming and folder.has(CHECKPOINT)
    saved = Position(**folder.state(CHECKPOINT)) if has_checkpoint else None
    positions = _positions(stages, work, done, saved, last_step)

    precision = model.networks["generator"].precision
    for line in corpus.report:
        say(f"data: {line}")
    say(f"{record.model}, preset {record.preset}: {backend.describe()}, {precision}")
    say(
        "plan: " + ", ".join(f"{position.stage} {position.total:,} steps" for position in positions)
    )
    work.journal.text("config", 0, json.dumps(asdict(config), indent=2).splitlines())
    store = SharedStages(None if record.base else shared)  # a fingerprint knows no base
    for stage, position, key in zip(stages, positions, _fingerprints(record, stages), strict=True):
        if done.get(stage.name, {}).get("step") == position.total:
            continue
        if resuming:
            say(f"resuming {stage.name} at step {position.step}")
            work.journal.rewind(max(p.journal_size for p in positions))
            resuming = False
        if position.step == 0 and (borrowed := store.fetch(key, variables, work.journal)):
            say(f"{stage.name}: shared with a run that has the same data and settings")
            position = Position(**borrowed)
        else:
            run = StageRun(work, stage, position)
            if position is saved:
                run.load_checkpoint()
            run.run()
            if last_step is None:
                store.put(key, named_variables(run.objective.changed), position, work.journal)
        if stage.judge:
            say(f"{stage.name}: kept step {position.kept} of {position.total}")
        position.journal_size = work.journal.size
        done[stage.name] = asdict(position)
        folder.save(WEIGHTS, snapshot(variables), {"stages": done, "finished": stage is stages[-1]})
    if resuming:
        say(f"{folder.path} is finished; train it further with --steps above {positions[-1].total}")
    model.stages, model.folder = done, folder
    if folder.writable:
        lines = judge.samples(model, 100, seed=0)
        write_text(folder.path / SAMPLES, "".join(f"{line}\n" for line in lines))
    return model


def _positions(
    stages: Sequence[Stage],
    work: Workplace,
    done: dict[str, dict[str, Any]],
    saved: Position | None,
    last_step: int | None,
) -> list[Position]:
    positions = []
    for stage in stages:
        if saved and saved.stage == stage.name:
            positions.append(saved)
        elif stage.name in done:
            positions.append(replace(Position(**done[stage.name]), best_score=None))
        else:
            planned = stage.planned_steps(work.model.config, len(work.corpus.train))
            positions.append(Position(stage.name, planned))
    if last_step is not None:
        last = positions[-1]
        if last_step < last.total:
            raise UserError(
                f"--steps {last_step} differs from this run, whose {last.stage} stage has"
                f" {last.total} steps; with --resume it can only be raised"
            )
        last.total = last_step
    return positions


def _fingerprints(record: Record, stages: Sequence[Stage]) -> list[str]:
    """What each stage's result depends on: the data, the settings it reads, the stage before."""
    keys = [json.dumps([__version__, record.digests, record.config.backend])]
    for stage in stages:
        settings = record.config.part(stage.reads or type(record.config))
        owner = record.model if stage.reads is None else stage.reads.__name__
        text = json.dumps([keys[-1], owner, stage.name, settings], sort_keys=True)
        keys.append(hashlib.sha256(text.encode()).hexdigest()[:24])
    return keys[1:]
