"""The autoencoder: the paper's baseline, and the start of TextGAN's generator."""

from typing import Any

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch, BatchSampler, Dataset
from textgan_tf.networks import Decoder, MixturePrior, Prior, UniformPrior
from textgan_tf.objectives.base import Logs
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.teacher_forcing import TeacherForcing

CODES_TO_FIT = 20_000


class Autoencoder(TeacherForcing):
    """Trains a generator to write each sentence back from its encoder's code.

    Args:
        encoder: Maps token ids to (batch, latent_size) codes.
        generator: The decoder.
        prior: What `generate` draws codes from; U(-1, 1) unless given. `finish` fits a
            `MixturePrior` to the codes of the training text.
        latent_noise: The deviation of noise added to the codes, so that every point near one
            decodes well.
        prior_noise: The deviation that the fitted prior allows for.
        **options: See `TeacherForcing` and `Objective`.
    """

    has_likelihood = False

    def __init__(
        self,
        encoder: Any,
        generator: Decoder,
        prior: Prior | None = None,
        latent_noise: float = 0.0,
        prior_noise: float = 0.2,
        name: str = "autoencoder",
        **options: Any,
    ) -> None:
        prior = UniformPrior(generator.latent_size) if prior is None else prior
        networks = {"encoder": encoder, "prior": prior, "generator": generator}
        super().__init__(networks, name=name, **options)
        self.encoder, self.prior = encoder, prior
        self.latent_noise, self.prior_noise = latent_noise, prior_noise

    def train_step(self, data: Batch) -> Logs:
        return self.apply_gradients(
            "generator", lambda: self.loss_and_logs(data, self.terms(data, self.noise())["nll"])
        )

    def terms(self, batch: Batch, noise: Noise) -> Logs:
        z = self.encoder(batch["tokens"])  # (batch, latent_size)
        if self.latent_noise:
            z += self.latent_noise * noise.normal("latent", z)
        return {"nll": self.sentence_losses(z, batch, noise)}

    def finish(self, data: Dataset) -> None:
        if not isinstance(self.prior, MixturePrior):
            return
        encode = backend.compiled(self.encoder, self.encoder.variables)
        data = data.known_only()  # since the generator will never write an unknown word
        count = min(len(data), CODES_TO_FIT)
        sample = data.take(BatchSampler(data, count, self.seed, "prior").rows(0))
        codes = np.concatenate(
            [encode(batch["tokens"]) for batch in sample.chunks(self.batch_size)]
        )
        self.prior.fit_to(codes, self.prior.labels.combination(sample.labels), self.prior_noise)


def reconstruction_loss(
    encoder: Any, generator: Decoder, batch: Batch, noise: Noise, latent_noise: float
) -> Tensor:
    """The autoencoder's mean loss, for a stage in which the encoder stays as it is."""
    z = ops.stop_gradient(encoder(batch["tokens"]))
    z += latent_noise * noise.normal("latent", z)
    z = ops.concatenate([z, batch["labels"]], 1) if "labels" in batch else z
    return ops.mean(ops.sum(generator.negative_log_likelihood(z, batch["tokens"]), axis=1))
