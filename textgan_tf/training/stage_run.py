"""One stage from its first step, or its checkpoint, to its last."""

import contextlib
import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import keras
import numpy as np

from textgan_tf import backend
from textgan_tf.config import flag
from textgan_tf.config.recipe import Stage
from textgan_tf.console import progress_bar, say
from textgan_tf.data.corpus import Corpus
from textgan_tf.data.oracle import oracle_nll
from textgan_tf.data.text import Text
from textgan_tf.errors import Interrupted, TextGANError
from textgan_tf.inference.model import TextModel
from textgan_tf.runs import migrations
from textgan_tf.runs.folder import CHECKPOINT, DIVERGED, RunFolder
from textgan_tf.runs.weights import Variables, named_variables, restore, snapshot, training_state
from textgan_tf.storage import write_text
from textgan_tf.training.logger import Logger
from textgan_tf.training.monitors import PairMonitor, SampleMonitor, without_own_lines
from textgan_tf.training.optimizers import make_optimizers
from textgan_tf.training.reward import Reward

VALIDATION_SEED = 2**31  # apart from the seeds that people generate with
# On fewer, the validation loss is lowest within a few steps, while the model writes word salad.
FEW_SENTENCES = 2500
_SHOWN = ("loss", "reward", "accuracy", "oracle_nll", "bleu4", "self_bleu4", "distinct", "score")


@dataclass
class TrainingState:
    """How far a stage has come. With the arrays of a checkpoint, it is all that resuming needs."""

    stage: str
    total: int
    step: int = 0
    kept: int = 0
    best_score: float | None = None
    journal_size: int = 0  # the bytes of metrics.jsonl at that step
    start: dict[str, float] = field(default_factory=dict)  # the validation before its first step


@dataclass
class Context:
    """What all the stages of a run share."""

    model: TextModel
    corpus: Corpus
    reward: Reward | None
    folder: RunFolder
    logger: Logger
    monitor: SampleMonitor | PairMonitor
    process: tuple[int, int] = (0, 1)  # this one's number, and how many there are


class StageRun(keras.callbacks.Callback):
    """Runs the stage's `fit`, and as its callback logs, validates and saves."""

    def __init__(self, context: Context, stage: Stage, state: TrainingState) -> None:
        super().__init__()
        self.context, self.stage, self.state = context, stage, state
        self.config = config = context.model.config
        planned = stage.planned_steps(config, len(context.corpus.train))
        self.validate_every = math.ceil(max(planned, 1) / config.validations)
        is_small = stage.judge == "loss" and len(context.corpus.train) < FEW_SENTENCES
        keep = config.keep if config.keep != "auto" else "last" if is_small else "best"
        self.keeps_best = keep == "best" and stage.judge != "last"
        self.objective = stage.objective(context.model.networks)
        self.objective.averages_logs = False
        if stage.prepare:
            stage.prepare(self.objective, context.corpus)
        if context.reward:
            self.objective.aim_at(context.reward, context.corpus.vocabulary)
        self.objective.compile(make_optimizers(config, stage, self.objective.players, planned))
        self.weights = named_variables(context.model.networks)
        self.variables = self.weights | training_state(self.objective, self.weights)
        self.best: dict[str, np.ndarray] = {}
        self.pending: dict[str, list[float]] = defaultdict(list)
        self.durations: list[float] = []
        self.signal_number = self.stopped_by = 0
        self.move_bar: Callable[[int], str]

    def load_checkpoint(self) -> None:
        arrays = self.context.folder.arrays(CHECKPOINT)
        if "state/0" in arrays:
            players, decay = self.objective.players, self.stage.decay
            arrays = migrations.training_state(arrays, self.variables, players, decay)
        restore(self.variables, arrays)
        self.best = {key: arrays[f"best/{key}"] for key in self.weights if f"best/{key}" in arrays}

    def changed_weights(self) -> Variables:
        """Those that the stage may change: its players', and the prior's, which it may fit."""
        names = {"prior"}.union(*self.objective.players.values())
        return {key: v for key, v in self.weights.items() if key.partition("/")[0] in names}

    def run(self) -> None:
        state, data = self.state, self.context.corpus.train
        self.first_step = state.step
        if state.step == 0:
            self.objective.begin()
        with (
            self._stopping_on_signals(),
            progress_bar(state.stage, state.step, state.total) as self.move_bar,
        ):
            has_a_start = self.stage.judge == "samples" or self.context.model.record.base
            if has_a_start and state.best_score is None:
                measures = self._validate()
                state.start = state.start or measures
                if not state.step:
                    self.context.logger.scalars(state.stage, 0, measures)
                self._show(measures)
            if state.step < state.total:
                number, processes = self.context.process
                own_rows = (
                    ({name: np.split(rows, processes)[number] for name, rows in batch.items()},)
                    for (batch,) in self.objective.batches(data, state.step)
                )
                steps = state.total - state.step
                self.objective.fit(
                    backend.feed(own_rows),
                    steps_per_epoch=steps,
                    callbacks=[self],
                    shuffle=False,
                    verbose=0,
                )
        if self.stopped_by:
            raise Interrupted(
                f"stopped in {state.stage} at step {state.step};"
                f" continue with --resume {self.context.folder.home}",
                self.stopped_by,
            )
        if self.best:
            restore(self.weights, self.best)
        else:
            state.kept = state.step
        self.objective.finish(data)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        state, config = self.state, self.config
        self.durations.append(time.perf_counter() - self.began)
        # Several processes must stop at the same step, whichever of them got the signal.
        self.stopped_by = backend.highest(self.signal_number)
        state.step += 1
        for name, value in logs.items():
            self._require_finite(name, value)
            self.pending[name].append(float(value))
        self.move_bar(state.step)

        is_last, stopping = state.step == state.total, bool(self.stopped_by)
        validates = bool(self.stage.judge) and (is_last or state.step % self.validate_every == 0)
        saves = is_last or stopping or state.step % config.checkpoint_every == 0
        if validates or saves:
            _ = self.model  # on JAX, asking for the model puts the step's results in its variables
        if validates or is_last or state.step % config.log_every == 0:
            self._log(self._training_means() | (self._validate() if validates else {}))
        if validates or is_last:
            self.context.logger.histograms(
                state.stage, state.step, snapshot(self.changed_weights())
            )
        if saves:
            self._save_checkpoint()
        if stopping:
            self.model.stop_training = True

    def _training_means(self) -> dict[str, float]:
        means = {name: float(np.mean(values)) for name, values in self.pending.items()}
        # A process's first step compiles, so it counts only when there is no other.
        has_first = self.state.step - len(self.durations) == self.first_step
        durations = self.durations[has_first:] or self.durations
        self.pending, self.durations = defaultdict(list), []
        speed = self.objective.batch_size / float(np.mean(durations))
        return means | {"sentences_per_second": speed}

    def _validate(self) -> dict[str, float]:
        context, state = self.context, self.state
        measures = self.objective.validate(context.corpus.valid)
        if self.objective.changes_sentences:
            samples = context.monitor.samples(
                context.model, self.config.validation_size, VALIDATION_SEED
            )
            context.logger.text(
                f"{state.stage}/samples", state.step, without_own_lines(context.model, samples)[:10]
            )
            measures |= context.monitor(samples) | self.objective.assess(samples)
            if context.model.record.is_of_the_oracle:
                tokens = context.model.score_tokenizer(Text.from_lines(samples))
                measures["oracle_nll"] = oracle_nll(tokens).mean()
        score = float(-measures["loss"] if self.stage.judge == "loss" else measures.get("score", 0))
        self._require_finite("validation score", score)
        if state.best_score is None or score >= state.best_score:
            state.best_score = score
            if self.keeps_best:
                state.kept, self.best = state.step, snapshot(self.weights)
        return {f"valid_{name}": float(value) for name, value in measures.items()}

    def _log(self, values: dict[str, float]) -> None:
        self.context.logger.row(self.state.stage, self.state.step, values)
        self._show(values)

    def _show(self, values: dict[str, float]) -> None:
        state = self.state
        if shown := [f"{n} {values[f'valid_{n}']:.3f}" for n in _SHOWN if f"valid_{n}" in values]:
            where = f"{state.stage} {state.step}/{state.total}"
            say(f"{where}{self.move_bar(state.step)}: validation {', '.join(shown)}")

    def _save_checkpoint(self) -> None:
        arrays = snapshot(self.variables)
        for name, array in arrays.items():
            self._require_finite(name, array)
        self.state.journal_size = self.context.logger.size
        arrays |= {f"best/{key}": array for key, array in self.best.items()}
        self.context.folder.save(CHECKPOINT, arrays, asdict(self.state))

    def _require_finite(self, name: str, value: Any) -> None:
        if np.isfinite(value).all():
            return
        folder, rates = self.context.folder, self.stage.learning_rate
        used = rates.values() if isinstance(rates, Mapping) else [rates]
        settings = asdict(self.config).items()
        flags = [f"{flag(k)} below {v:g}" for k, v in settings if k.endswith("_rate") and v in used]
        message = (
            f"{name} is not finite at step {self.state.step} of {self.state.stage}. To begin that"
            f" stage again, pass --resume {folder.home} with {' or '.join(flags) or 'a lower rate'}"
        )
        if folder.writable:
            write_text(folder.path / DIVERGED, message)
        raise TextGANError(message)

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM ends the step and saves; a second one stops at once."""

        def ask_to_stop(number: int, frame: Any) -> None:
            if self.signal_number:
                raise KeyboardInterrupt
            self.signal_number = number

        numbers = [signal.SIGINT, signal.SIGTERM]
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)  # under nohup, a hang-up stays ignored
        may_catch = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, ask_to_stop) for number in numbers if may_catch}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
