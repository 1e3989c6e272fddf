"""Engel et al. (2017): an actor that moves codes, and a critic that says where to."""

from typing import Any

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.parts import Network
from textgan_tf.networks.priors import Prior
from textgan_tf.settings import SteerConfig


class SteeredPrior(Prior):
    """Another prior's codes, each moved by a learned step that is 0 at first. Labels stay."""

    def __init__(self, config: SteerConfig, vocabulary: Vocabulary, base: Prior) -> None:
        super().__init__(config, vocabulary, base.size, f"steered_{base.name}")
        self.base = base
        base.trainable = False
        self.hidden = self.affine("hidden", self.code_size, config.steer_size)
        self.step = self.weight("step", np.zeros((config.steer_size, self.size)))

    def call(self, noise: Tensor) -> Tensor:
        return self.move(self.base(noise))

    def move(self, codes: Tensor) -> Tensor:
        step = ops.matmul(ops.tanh(self.hidden(codes)), self.step)
        return codes + ops.pad(step, [(0, 0), (0, self.labels.width)])

    def hierarchy(self) -> Any:
        return self.base.hierarchy()


class Critic(Network):
    """The logit that a code's sentence has the wanted property."""

    def __init__(self, config: SteerConfig, code_size: int) -> None:
        super().__init__(config, "critic")
        self.first = self.affine("first", code_size, config.steer_size)
        self.second = self.affine("second", config.steer_size, config.steer_size)
        self.verdict = self.affine("verdict", config.steer_size, 1)

    def call(self, codes: Tensor) -> Tensor:
        return self.verdict(ops.silu(self.second(ops.silu(self.first(codes)))))[:, 0]
