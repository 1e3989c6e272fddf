"""What `fit` and its callbacks expect of a model: one optimizer, and logs that are epoch means."""

from collections.abc import Mapping
from typing import Any, Self

import keras
from keras import ops

from textgan_tf.backend import Tensor

MOST_LOGS = 32


@keras.saving.register_keras_serializable("textgan_tf")
class PlayerOptimizers(keras.optimizers.Optimizer):
    """Holds an optimizer for each player: on JAX, `fit` carries only `model.optimizer`'s state.

    Unlike `keras.optimizers.MultiOptimizer` it has a learning rate, which callbacks need. That is
    the first player's, and setting it changes the others' in proportion.
    """

    def __init__(self, players: Mapping[str, keras.optimizers.Optimizer]) -> None:
        super().__init__(learning_rate=0.0, name="players")
        self.players, self.built = dict(players), True

    @property
    def variables(self) -> list[keras.Variable]:
        return [*self._variables, *(v for each in self.players.values() for v in each.variables)]

    @property
    def learning_rate(self) -> Tensor:
        return next(iter(self.players.values())).learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        before = float(ops.convert_to_numpy(self.learning_rate))
        for each in self.players.values():
            ratio = float(ops.convert_to_numpy(each.learning_rate)) / before if before else 1.0
            each.learning_rate = rate * ratio

    def build(self, variables: Any) -> None:
        """`Objective.compile` builds each player's."""

    def save_own_variables(self, store: Any) -> None:
        """The players save their own."""

    def load_own_variables(self, store: Any) -> None:
        """The players load their own."""

    def get_config(self) -> dict[str, Any]:
        return {name: keras.optimizers.serialize(each) for name, each in self.players.items()}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls({k: keras.optimizers.deserialize(v, custom_objects) for k, v in config.items()})


class LogMeans(keras.metrics.Metric):
    """The mean since the epoch began of whatever a step logs."""

    def __init__(self) -> None:
        super().__init__(name="steps", dtype="float32")
        self.totals = self.add_variable((MOST_LOGS,), "zeros", name="totals")
        self.count = self.add_variable((), "zeros", name="count")

    def update_state(self, logs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Add one step's logs, and return the means."""
        values = ops.stack([ops.cast(value, "float32") for value in logs.values()])
        self.totals.assign_add(ops.pad(values, [(0, MOST_LOGS - len(logs))]))
        self.count.assign_add(1.0)
        return dict(zip(logs, ops.unstack(self.totals / self.count), strict=False))

    def result(self) -> Tensor:
        return self.count
