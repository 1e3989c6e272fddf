"""One stage from its first step, or its checkpoint, to its last."""

import contextlib
import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import keras
import numpy as np

from textgan_tf import backend
from textgan_tf.config.recipe import Stage
from textgan_tf.console import progress_bar, say
from textgan_tf.data.corpus import Corpus
from textgan_tf.errors import Interrupted, TextGANError
from textgan_tf.inference.model import TextModel
from textgan_tf.runs.folder import CHECKPOINT, RunFolder
from textgan_tf.runs.weights import named_variables, restore, snapshot
from textgan_tf.training.logger import Journal
from textgan_tf.training.monitors import PairJudge, SampleJudge
from textgan_tf.training.optimizers import make_optimizers

VALIDATION_SEED = 2**31  # apart from the seeds that people generate with
_SHOWN = ("loss", "reward", "accuracy", "bleu4", "self_bleu4", "distinct", "score")


@dataclass
class Position:
    """How far a stage has come. With the arrays of a checkpoint, it is all that resuming needs."""

    stage: str
    total: int
    step: int = 0
    kept: int = 0
    best_score: float | None = None
    journal_size: int = 0
    start: dict[str, float] = field(default_factory=dict)  # the validation before its first step


@dataclass
class Workplace:
    """What all the stages of a run share."""

    model: TextModel
    corpus: Corpus
    folder: RunFolder
    journal: Journal
    judge: SampleJudge | PairJudge
    process: tuple[int, int] = (0, 1)  # this one's number, and how many there are


class StageRun(keras.callbacks.Callback):
    def __init__(self, work: Workplace, stage: Stage, position: Position) -> None:
        super().__init__()
        self.work, self.stage, self.position = work, stage, position
        self.config = config = work.model.config
        planned = stage.planned_steps(config, len(work.corpus.train))
        self.validate_every = math.ceil(max(planned, 1) / config.validations)
        self.objective = stage.objective(work.model.networks)
        self.objective.prepare(work.corpus)
        self.objective.compile(make_optimizers(config, stage, self.objective.players, planned))
        self.weights = named_variables(work.model.networks)
        shared = set(map(id, self.weights.values()))
        own = [*self.objective.variables, *self.objective.optimizer.variables]
        self.state = self.weights | {
            f"state/{place}": variable
            for place, variable in enumerate(v for v in own if id(v) not in shared)
        }
        self.best: dict[str, np.ndarray] = {}
        self.pending: dict[str, list[float]] = defaultdict(list)
        self.durations: list[float] = []
        self.signal_number = 0
        self.move_bar: Callable[[int], str]

    def load_checkpoint(self) -> None:
        arrays = self.work.folder.arrays(CHECKPOINT)
        restore(self.state, arrays)
        self.best = {key: arrays[f"best/{key}"] for key in self.weights if f"best/{key}" in arrays}

    def run(self) -> None:
        position, data = self.position, self.work.corpus.train
        self.first_step = position.step
        if position.step == 0:
            self.objective.begin()
        with (
            self._stopping_on_signals(),
            progress_bar(position.stage, position.step, position.total) as self.move_bar,
        ):
            has_a_start = self.stage.judge == "samples" or self.work.model.record.base
            if has_a_start and position.best_score is None:
                measures = self._validate()
                position.start = position.start or measures
                self.work.journal.scalars(position.stage, position.step, measures)
                self._show(measures)
            if position.step < position.total:
                number, processes = self.work.process
                own_rows = (
                    ({name: np.split(rows, processes)[number] for name, rows in batch.items()},)
                    for (batch,) in self.objective.batches(data, position.step)
                )
                steps = position.total - position.step
                self.objective.fit(
                    backend.feed(own_rows),
                    steps_per_epoch=steps,
                    callbacks=[self],
                    shuffle=False,
                    verbose=0,
                )
        if self.signal_number:
            raise Interrupted(
                f"stopped in {position.stage} at step {position.step};"
                f" continue with --resume {self.work.folder.path}",
                self.signal_number,
            )
        if self.best:
            restore(self.weights, self.best)
        else:
            position.kept = position.step
        self.objective.finish(data)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        position, config = self.position, self.config
        self.durations.append(time.perf_counter() - self.began)
        if self.objective.failure:
            raise self.objective.failure
        position.step += 1
        for name, value in logs.items():
            self._require_finite(name, value)
            self.pending[name].append(float(value))
        self.move_bar(position.step)

        is_last, stopping = position.step == position.total, bool(self.signal_number)
        validates = bool(self.stage.judge) and (is_last or position.step % self.validate_every == 0)
        saves = is_last or stopping or position.step % config.checkpoint_every == 0
        if validates or saves:
            _ = self.model  # on JAX, asking for the model puts the step's results in its variables
        if validates or is_last or position.step % config.log_every == 0:
            self._log(self._training_means() | (self._validate() if validates else {}))
        if saves:
            self._save_checkpoint()
        if stopping:
            self.model.stop_training = True

    def _training_means(self) -> dict[str, float]:
        means = {name: float(np.mean(values)) for name, values in self.pending.items()}
        # A process's first step compiles, so it counts only when there is no other.
        has_first = self.position.step - len(self.durations) == self.first_step
        durations = self.durations[has_first:] or self.durations
        self.pending, self.durations = defaultdict(list), []
        speed = self.objective.batch_size / float(np.mean(durations))
        return means | {"sentences_per_second": speed}

    def _validate(self) -> dict[str, float]:
        work, position = self.work, self.position
        measures = self.objective.validate(work.corpus.valid)
        if self.objective.changes_sentences:
            samples = work.judge.samples(work.model, self.config.validation_size, VALIDATION_SEED)
            work.journal.text(f"{position.stage}/samples", position.step, samples[:10])
            measures |= work.judge(samples) | self.objective.assess(samples)
        score = float(-measures["loss"] if self.stage.judge == "loss" else measures.get("score", 0))
        self._require_finite("validation score", score)
        if position.best_score is None or score >= position.best_score:
            position.best_score = score
            if self.config.keep == "best" and self.stage.judge != "last":
                position.kept, self.best = position.step, snapshot(self.weights)
        return {f"valid_{name}": float(value) for name, value in measures.items()}

    def _log(self, values: dict[str, float]) -> None:
        self.work.journal.row(self.position.stage, self.position.step, values)
        self._show(values)

    def _show(self, values: dict[str, float]) -> None:
        position = self.position
        if shown := [f"{n} {values[f'valid_{n}']:.3f}" for n in _SHOWN if f"valid_{n}" in values]:
            where = f"{position.stage} {position.step}/{position.total}"
            say(f"{where}{self.move_bar(position.step)}: validation {', '.join(shown)}")

    def _save_checkpoint(self) -> None:
        arrays = snapshot(self.state)
        for name, array in arrays.items():
            self._require_finite(name, array)
        self.position.journal_size = self.work.journal.size
        arrays |= {f"best/{key}": array for key, array in self.best.items()}
        self.work.folder.save(CHECKPOINT, arrays, asdict(self.position))

    def _require_finite(self, name: str, value: Any) -> None:
        if not np.isfinite(value).all():
            raise TextGANError(
                f"{name} is not finite at step {self.position.step} of {self.position.stage};"
                " what was saved before is intact. Train again with a lower learning rate"
            )

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM ends the step and saves; a second one stops at once."""

        def ask_to_stop(number: int, frame: Any) -> None:
            if self.signal_number:
                raise KeyboardInterrupt
            self.signal_number = number

        # Processes cannot agree on a last step, so several of them rely on periodic checkpoints.
        may_catch = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if may_catch and self.work.process[1] == 1 else ()
        before = {number: signal.signal(number, ask_to_stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
