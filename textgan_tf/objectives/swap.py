"""Permutation pre-training: D tells a sentence from itself with two words swapped."""

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch
from textgan_tf.losses.adversarial import accuracy, gan_value
from textgan_tf.networks.parts import lengths_of
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.settings import SwapConfig


def swap_two_words(tokens: Tensor, uniforms: Tensor) -> Tensor:
    """Swap two different places of each row, never the end token. One word stays as it is."""
    words = ops.maximum(lengths_of(tokens) - 1, 1)[:, None]
    count = ops.cast(words, "float32")
    first = ops.cast(uniforms[:, :1] * count, "int32") % words
    second = (first + 1 + ops.cast(uniforms[:, 1:] * (count - 1), "int32")) % words
    places = ops.arange(tokens.shape[1], dtype="int32")
    order = ops.where(places == first, second, ops.where(places == second, first, places))
    return ops.take_along_axis(tokens, order, axis=1)


class Swap(Objective):
    config: SwapConfig

    def __init__(self, config: SwapConfig, networks: Networks) -> None:
        super().__init__(config, networks, "swap", {"discriminator": ["discriminator"]})

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        return {"places": rng.random((count, 2), np.float32)}

    def update(self, batch: Batch) -> Logs:
        both = ops.concatenate([batch["tokens"], swap_two_words(batch["tokens"], batch["places"])])

        def loss() -> tuple[Tensor, Logs]:
            real, fake = ops.split(self.networks["discriminator"](both, training=True), 2)
            value = -gan_value(real, fake, self.config.soft_labels)
            return value, {"loss": value, "accuracy": accuracy(real, fake)}

        return self.descend("discriminator", loss)
