"""Permutation pre-training: D tells a sentence from itself with two words swapped."""

from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch
from textgan_tf.losses.adversarial import accuracy, gan_value
from textgan_tf.networks import Discriminator
from textgan_tf.networks.sentences import lengths_of
from textgan_tf.objectives.base import Logs, Objective


class SwapPretraining(Objective):
    """Gives TextGAN's discriminator features that see word order, before the game.

    Args:
        discriminator: The network to train.
        soft_labels: Its probability stays this far from 0 and 1.
        **options: See `Objective`.
    """

    def __init__(
        self,
        discriminator: Discriminator,
        soft_labels: float = 0.01,
        name: str = "swap",
        **options: Any,
    ) -> None:
        players = {"discriminator": ["discriminator"]}
        super().__init__({"discriminator": discriminator}, players, name, **options)
        self.discriminator, self.soft_labels = discriminator, soft_labels

    def train_step(self, data: Batch) -> Logs:
        tokens = data["tokens"]
        swapped = swap_two_words(tokens, self.noise().uniform("places", tokens, 2))
        both = ops.concatenate([tokens, swapped])

        def loss() -> tuple[Tensor, Logs]:
            real, fake = ops.split(self.discriminator(both, training=True), 2)
            value = -gan_value(real, fake, self.soft_labels)
            return value, {"loss": value, "accuracy": accuracy(real, fake)}

        return self.apply_gradients("discriminator", loss)


def swap_two_words(tokens: Tensor, uniforms: Tensor) -> Tensor:
    """Swap two different places of each row, never the end token. One word stays as it is."""
    words = ops.maximum(lengths_of(tokens) - 1, 1)[:, None]
    count = ops.cast(words, "float32")
    first = ops.cast(uniforms[:, :1] * count, "int32") % words
    second = (first + 1 + ops.cast(uniforms[:, 1:] * (count - 1), "int32")) % words
    places = ops.arange(tokens.shape[1], dtype="int32")
    order = ops.where(places == first, second, ops.where(places == second, first, places))
    return ops.take_along_axis(tokens, order, axis=1)
