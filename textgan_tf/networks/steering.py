"""Engel et al. (2017): an actor that moves latent codes, and a critic that says where to."""

from typing import Any

import keras
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.networks.base import Network
from textgan_tf.networks.priors import Prior


class SteeredPrior(Prior):
    """Another prior's codes, each moved by a learned step that is 0 at first. Labels stay.

    Args:
        base: The prior to steer, which is frozen.
        hidden_size: The actor's hidden units.
        **options: See `Network`.
    """

    def __init__(self, base: Prior, hidden_size: int = 256, **options: Any) -> None:
        labels = (base.labels.sizes, base.label_shares.tolist())
        options.setdefault("name", f"steered_{base.name}")
        super().__init__(base.size, *labels, **options)
        self.base = base
        base.trainable = False
        self.hidden = self.dense("hidden", self.latent_size, hidden_size)
        self.step = keras.layers.Dense(
            self.size, use_bias=False, kernel_initializer="zeros", name="step", dtype="float32"
        )
        self.step.build((None, hidden_size))

    def call(self, noise: Tensor, combination: Tensor | None = None) -> Tensor:
        return self.move(self.base(noise, combination))

    def move(self, z: Tensor) -> Tensor:
        step = self.step(ops.tanh(self.affine(self.hidden, z)))
        return z + ops.pad(step, [(0, 0), (0, self.labels.width)])

    def hierarchy(self) -> Any:
        return self.base.hierarchy()


class Critic(Network):
    """Maps (batch, latent_size) codes to the (batch,) logit that their sentence is rewarded."""

    def __init__(
        self, latent_size: int, hidden_size: int = 256, name: str = "critic", **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.first = self.dense("first", latent_size, hidden_size, activation="silu")
        self.second = self.dense("second", hidden_size, hidden_size, activation="silu")
        self.logit = self.dense("logit", hidden_size, 1)

    def call(self, z: Tensor) -> Tensor:
        return self.logit(self.second(self.first(z)))[:, 0]
