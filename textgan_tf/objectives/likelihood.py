"""A plain language model."""

from collections.abc import Callable
from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch, Dataset
from textgan_tf.networks import Decoder, NoPrior
from textgan_tf.objectives.base import Logs
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.teacher_forcing import TeacherForcing
from textgan_tf.settings import LikelihoodConfig


class LanguageModel(TeacherForcing):
    """Maximum likelihood, with a latent code that is always zero.

    Args:
        generator: The decoder to train.
        **options: See `TeacherForcing` and `Objective`.
    """

    temperature = 1.0

    def __init__(self, generator: Decoder, name: str = "mle", **options: Any) -> None:
        networks = {"prior": NoPrior(generator.latent_size), "generator": generator}
        super().__init__(networks, name=name, **options)

    def train_step(self, data: Batch) -> Logs:
        def loss() -> tuple[Tensor, Logs]:
            terms = self.terms(data, self.noise())
            penalty, logs = self.penalty(terms)
            return self.loss_and_logs(data, terms["nll"], penalty, **logs)

        return self.apply_gradients("generator", loss)

    def terms(self, batch: Batch, noise: Noise) -> Logs:
        size = self.generator.latent_size - (batch["labels"].shape[1] if "labels" in batch else 0)
        z = ops.zeros((ops.shape(batch["tokens"])[0], size), "float32")
        return {"nll": self.sentence_losses(z, batch, noise)}

    def penalty(self, terms: Logs) -> tuple[Tensor, Logs]:
        """A scalar to add to the loss, and what to log about it."""
        return 0.0, {}


class Likelihood(LanguageModel):
    """A `LanguageModel` as the stage of a recipe: built from its config and its networks."""

    def __init__(self, config: LikelihoodConfig, networks: Networks) -> None:
        super().__init__(networks["generator"], **config.teacher_forcing_options)
        self.config = config
        self.networks.update(networks)

    def batch_sampler(self, data: Dataset) -> Callable[[int], Batch]:
        self.dropout = self.config.dropout_for(len(data))
        return super().batch_sampler(data)
