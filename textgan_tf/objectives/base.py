"""What every objective shares: batches with their noise, optimizers, and a gradient step."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.config import Config
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch, Dataset, Shuffler, stream
from textgan_tf.data.corpus import Corpus

Logs = dict[str, Tensor]
OVERFLOWED = 1e20  # logged as the norm of a gradient that was dropped


class Objective(keras.Model):
    """Trains `players`, each a group of networks with an optimizer of its own.

    A subclass writes `update` once, as stateful code, for both backends. All its randomness
    arrives in the batch, which is a pure function of the seed, the objective's name and the step.
    """

    has_likelihood = False  # whether `validate` gives a perplexity, or a bound on it
    changes_sentences = True  # whether a validation should look at samples
    failure: Exception | None = None  # raised by Python code inside a step, which cannot raise

    def __init__(
        self, config: Config, networks: Networks, name: str, players: Mapping[str, Sequence[str]]
    ) -> None:
        super().__init__(name=name, dtype="float32")
        self.config, self.batch_size = config, config.batch_size
        self.networks = dict(networks)
        self.players = {
            player: tuple(name for name in names if name in networks)
            for player, names in players.items()
        }
        self.built = True

    def prepare(self, corpus: Corpus) -> None:
        """Called whenever the stage starts or resumes."""

    def begin(self) -> None:
        """Called before the stage's very first step."""

    def update(self, batch: Batch) -> Logs:
        """Take one step."""
        raise NotImplementedError

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        """The random inputs of a step."""
        return {}

    def dealer(self, data: Dataset) -> Callable[[int], Batch]:
        """The real sentences of each step."""
        return Shuffler(data, self.batch_size, self.config.seed, self.name)

    def validate(self, data: Dataset) -> dict[str, float]:
        """Measures on held-out text. A stage judged by loss keeps the lowest "loss"."""
        return {}

    def assess(self, samples: list[str]) -> dict[str, float]:
        """Measures on the sentences that the model writes at a validation."""
        return {}

    def finish(self, data: Dataset) -> None:
        """Called after the stage's last step."""

    def batches(self, data: Dataset, first_step: int = 0) -> Iterator[tuple[Batch]]:
        """An endless stream for `fit`."""
        deal = self.dealer(data)
        for step in itertools.count(first_step):
            rng = stream(self.config.seed, self.name, step)
            yield (self.noise(rng, self.batch_size) | deal(step),)

    def compile(self, optimizer: Any = "adam", jit_compile: Any = "auto", **options: Any) -> None:
        """`optimizer` is one for each player, by name, or one to be copied for them all."""
        if not isinstance(optimizer, Mapping):
            first = keras.optimizers.get(optimizer)
            copies = (type(first).from_config(first.get_config()) for _ in itertools.count())
            optimizer = dict(zip(self.players, itertools.chain([first], copies), strict=False))
        owners = {id(v): optimizer[player] for player in self.players for v in self.owned(player)}
        # Keras carries only `self.optimizer`'s state through a JAX step, so it must hold them all.
        idle = keras.optimizers.SGD(0.0)
        together = keras.optimizers.MultiOptimizer(lambda variable: owners.get(id(variable), idle))
        together.build(self.trainable_variables)
        self._optimizer_of = optimizer.__getitem__
        jit_compile = backend.uses_xla() if jit_compile == "auto" else jit_compile
        super().compile(optimizer=together, jit_compile=jit_compile, **options)

    def train_step(self, *state_and_data: Tree) -> Tree:
        return backend.train_step(self, *state_and_data)

    @property
    def changed(self) -> Networks:
        """The networks that the stage may change. `finish` may fit the prior."""
        names = itertools.chain(["prior"], *self.players.values())
        return {name: self.networks[name] for name in names}

    def owned(self, player: str) -> list[keras.Variable]:
        return [v for name in self.players[player] for v in self.networks[name].trainable_variables]

    def steps_taken(self, player: str) -> Tensor:
        return ops.cast(self._optimizer_of(player).iterations, "int32")

    def descend(self, player: str, loss: Callable[[], tuple[Tensor, Logs]]) -> Logs:
        """One clipped gradient step on `player`'s weights alone."""
        variables, optimizer = self.owned(player), self._optimizer_of(player)

        def apply(gradients: list[Tensor]) -> Tensor:
            norm = ops.sqrt(sum(ops.sum(ops.square(gradient)) for gradient in gradients))
            scale = self.config.clip_norm / ops.maximum(norm, self.config.clip_norm)
            # Near a tie, a sharp soft-argmax can overflow the gradient of a sound loss.
            is_sound = ops.isfinite(norm)
            optimizer.apply([ops.where(is_sound, g * scale, 0.0) for g in gradients], variables)
            return ops.where(is_sound, norm, OVERFLOWED)

        logs, gradients = backend.value_and_grad(loss, variables)
        return logs | {f"{player}_gradient_norm": backend.fused(apply, variables)(gradients)}


def dropout_mask(rng: np.random.Generator, shape: tuple[int, ...], rate: float) -> np.ndarray:
    return (rng.random(shape, np.float32) >= rate) / np.float32(1 - rate)
