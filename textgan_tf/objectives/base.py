"""What every objective shares: players with their optimizers, noise, and a gradient step."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch, BatchSampler, Dataset, stream
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.errors import UserError
from textgan_tf.networks.base import SerializableModel
from textgan_tf.objectives.bookkeeping import LogMeans, PlayerOptimizers
from textgan_tf.objectives.noise import Noise

Logs = dict[str, Tensor]
Loss = Callable[[], tuple[Tensor, Logs]]
LatestLogs = tuple[tuple[str, ...], keras.Variable]
OVERFLOWED = 1e20  # logged as the norm of a gradient that was dropped


class Objective(SerializableModel):
    """A Keras model that trains its networks by a `train_step` of its own.

    `fit` takes (batch, time) token ids: each row a sentence, then the end token, then padding.
    It also takes dicts with those under "tokens", and one-hot "labels" or the "inputs" of pairs.

    A subclass writes `train_step(self, data)` once, as stateful code, for TensorFlow and JAX.
    There, `data` is always such a dict.

    Args:
        networks: By name. Those that are None are left out.
        players: For each optimizer, the names of the networks that it trains.
        name: Of the stage. With `seed`, it decides the noise and the order of `batches`.
        seed: See `name`.
        clip_norm: Each player's gradient is clipped to this global norm.
        batch_size: Of `batches`.
    """

    has_likelihood = False  # whether `validate` gives a perplexity, or a bound on it
    changes_sentences = True  # whether a validation should look at samples
    calls_python = False  # whether `train_step` runs eagerly, around compiled parts
    averages_logs = True  # whether the logs are the epoch's means, or the step's own values
    temperature = 0.0  # of `generate`
    _is_in_step = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in {"train_step", "test_step"} & vars(cls).keys():
            setattr(cls, name, _for_any_backend(vars(cls)[name]))

    def __init__(
        self,
        networks: Networks,
        players: Mapping[str, Sequence[str]],
        name: str,
        seed: int = 0,
        clip_norm: float = 5.0,
        batch_size: int = 128,
    ) -> None:
        super().__init__(name=name, dtype="float32")
        self.seed, self.clip_norm, self.batch_size = seed, clip_norm, batch_size
        self.networks = {name: net for name, net in networks.items() if net is not None}
        self.players = {
            player: tuple(name for name in names if name in self.networks)
            for player, names in players.items()
        }
        self.log_means = LogMeans()
        self.built = True

    def compile(self, optimizer: Any = "adam", jit_compile: Any = "auto", **options: Any) -> None:
        """`optimizer` is a dict with one for each player, or one to be copied for them all."""
        if isinstance(optimizer, PlayerOptimizers):
            optimizer = optimizer.players
        if not isinstance(optimizer, Mapping):
            first = keras.optimizers.get(optimizer)
            copies = (type(first).from_config(first.get_config()) for _ in itertools.count())
            optimizer = dict(zip(self.players, itertools.chain([first], copies), strict=False))
        if set(optimizer) != set(self.players):
            raise UserError(f"{self.name} needs an optimizer for each of {', '.join(self.players)}")
        optimizers = {player: keras.optimizers.get(optimizer[player]) for player in self.players}
        for player, each in optimizers.items():
            each.build(self.owned(player))
        if self.calls_python:
            jit_compile, options["run_eagerly"] = False, True
        super().compile(
            PlayerOptimizers(optimizers) if len(optimizers) > 1 else optimizers.popitem()[1],
            jit_compile=backend.uses_xla() if jit_compile == "auto" else jit_compile,
            **options,
        )

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def optimizer_of(self, player: str) -> keras.optimizers.Optimizer:
        return self.optimizer.players[player] if len(self.players) > 1 else self.optimizer

    def owned(self, player: str) -> list[keras.Variable]:
        """The variables that a player trains."""
        return [v for name in self.players[player] for v in self.networks[name].trainable_variables]

    def steps_taken(self) -> Tensor:
        """By the first player, as an int32 scalar."""
        return ops.cast(self.optimizer_of(next(iter(self.players))).iterations, "int32")

    def noise(self, training: bool = True) -> Noise:
        """This step's random numbers."""
        return Noise(self.seed, self.name, self.steps_taken(), training)

    def apply_gradients(self, player: str, loss: Loss) -> Logs:
        """One clipped step on `player`'s weights alone. `loss` returns its value and its logs."""
        variables, optimizer = self.owned(player), self.optimizer_of(player)

        def apply(gradients: list[Tensor]) -> Tensor:
            norm = ops.sqrt(sum(ops.sum(ops.square(gradient)) for gradient in gradients))
            scale = self.clip_norm / ops.maximum(norm, self.clip_norm)
            # Near a tie, a sharp soft-argmax can overflow the gradient of a sound loss.
            is_sound = ops.isfinite(norm)
            optimizer.apply([ops.where(is_sound, g * scale, 0.0) for g in gradients], variables)
            return ops.where(is_sound, norm, OVERFLOWED)

        logs, gradients = backend.value_and_grad(loss, variables)
        return logs | {f"{player}_gradient_norm": backend.fused(apply, variables)(gradients)}

    def every(self, period: int, action: Callable[[], Logs], latest: LatestLogs) -> Logs:
        """Run `action` at the first of every `period` steps. Returns its latest logs."""
        names, values = latest

        def run() -> None:
            logs = action()
            values.assign(ops.stack([logs[name] for name in names]))

        backend.run_if(ops.equal(self.steps_taken() % period, 0), run)
        return dict(zip(names, ops.unstack(ops.convert_to_tensor(values)), strict=True))

    def latest_logs(self, player: str, *names: str) -> LatestLogs:
        """Where `every` keeps a player's logs between its steps. Call it in the constructor."""
        values = self.add_weight((len(names) + 1,), "zeros", trainable=False, name=f"{player}_logs")
        return (*names, f"{player}_gradient_norm"), values

    def generate(self, n: int = 10, seed: int = 0, **decoding: Any) -> np.ndarray:
        """(n, time) token ids, from the prior. `decoding` takes the flags of `generate.py`."""
        generator, prior, rng = self.networks["generator"], self.networks["prior"], stream(seed, "")
        z = ops.convert_to_numpy(prior(rng.random((n, prior.noise_size), np.float32)))
        if "_sampler" not in vars(self):
            self._sampler = Sampler(generator)
        uniforms = rng.random((n, generator.sequence_length), np.float32)
        return self._sampler.write(z, DecodingConfig.given(self.temperature, **decoding), uniforms)

    # The rest is for `textgan_tf.train`, which runs each stage through these hooks.

    def batch_sampler(self, data: Dataset) -> Callable[[int], Batch]:
        """The real sentences of each step."""
        return BatchSampler(data, self.batch_size, self.seed, self.name)

    def batches(self, data: Dataset, first_step: int = 0) -> Iterator[tuple[Batch]]:
        """An endless stream for `fit`, each batch a pure function of the seed and the step."""
        sampler = self.batch_sampler(data)
        return ((sampler(step),) for step in itertools.count(first_step))

    def begin(self) -> None:
        """Called before the stage's very first step."""

    def validate(self, data: Dataset) -> dict[str, float]:
        """Measures on held-out text. A stage judged by loss keeps the lowest "loss"."""
        return {}

    def assess(self, samples: list[str]) -> dict[str, float]:
        """Measures on the sentences that the model writes at a validation."""
        return {}

    def finish(self, data: Dataset) -> None:
        """Called after the stage's last step. It may fit the prior."""


def _for_any_backend(step: Callable[[Any, Batch], Logs]) -> Callable[..., Tree]:
    """JAX's `fit` passes the variables' values before the data, and expects them back."""

    def run(objective: Objective, data: Tree) -> Logs:
        objective._is_in_step = True
        try:
            logs = step(objective, _as_batch(data, objective.networks.get("generator")))
        finally:
            objective._is_in_step = False
        return objective.log_means.update_state(logs) if objective.averages_logs else logs

    @functools.wraps(step)
    def wrapped(objective: Objective, *state_and_data: Tree) -> Tree:
        if objective._is_in_step:  # through super()
            return step(objective, *state_and_data)
        return backend.run_step(objective, functools.partial(run, objective), *state_and_data)

    return wrapped


def _as_batch(data: Tree, generator: Any) -> Batch:
    """As a dict, with int32 tokens that are as wide as the generator's sentences."""
    data = data[0] if isinstance(data, tuple | list) else data
    batch = dict(data) if isinstance(data, Mapping) else {"tokens": data}
    tokens = batch["tokens"] = ops.cast(batch["tokens"], "int32")
    if generator is None or tokens.shape[1] == (length := generator.sequence_length):
        return batch
    if (tokens.shape[1] or 0) > length:
        raise UserError(f"the batch has {tokens.shape[1]} columns; sequence_length is {length}")
    padded = ops.pad(tokens, [(0, 0), (0, length)])[:, :length]
    return batch | {"tokens": ops.reshape(padded, (-1, length))}
