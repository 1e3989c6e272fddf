"""The sentence VAE of Bowman et al. (2016), with free bits (Kingma et al. 2016)."""

from typing import Any

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch, Dataset
from textgan_tf.losses.variational import gaussian_kl, kl_with_free_bits
from textgan_tf.networks import Decoder, GaussianEncoder, GaussianPrior, Prior
from textgan_tf.objectives.base import Logs
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.teacher_forcing import TeacherForcing, perplexity

ACTIVE_VARIANCE = 0.01  # Burda et al. 2016


class VAE(TeacherForcing):
    """Maximises the ELBO. In `evaluate`, "loss" is the negative ELBO.

    Args:
        encoder: Gives each sentence's posterior.
        generator: The decoder.
        prior: N(0, I); give a `GaussianPrior` of your own to add labels.
        anneal_steps: Over which the KL's weight rises to 1.
        free_bits: The nats of information in each dimension that cost nothing.
        **options: See `TeacherForcing` and `Objective`.
    """

    def __init__(
        self,
        encoder: GaussianEncoder,
        generator: Decoder,
        prior: Prior | None = None,
        anneal_steps: int = 1000,
        free_bits: float = 0.8,
        name: str = "vae",
        **options: Any,
    ) -> None:
        prior = GaussianPrior(encoder.size) if prior is None else prior
        networks = {"encoder": encoder, "prior": prior, "generator": generator}
        super().__init__(networks, name=name, **options)
        self.encoder, self.prior = encoder, prior
        self.anneal_steps, self.free_bits = anneal_steps, free_bits

    def train_step(self, data: Batch) -> Logs:
        kl_weight = ops.minimum(ops.cast(self.steps_taken(), "float32") / self.anneal_steps, 1.0)

        def loss() -> tuple[Tensor, Logs]:
            terms = self.terms(data, self.noise())
            charged = kl_with_free_bits(terms["mean"], terms["log_variance"], self.free_bits)
            is_active = ops.var(terms["mean"], axis=0) > ACTIVE_VARIANCE
            return self.loss_and_logs(
                data,
                terms["nll"],
                kl_weight * charged,
                kl=ops.mean(terms["kl"]),
                kl_weight=kl_weight,
                active_units=ops.sum(ops.cast(is_active, "float32")),
            )

        return self.apply_gradients("generator", loss)

    def terms(self, batch: Batch, noise: Noise) -> Logs:
        mean, log_variance = self.encoder.posterior(batch["tokens"])  # (batch, size)
        z = mean + ops.exp(0.5 * log_variance) * noise.normal("latent", mean)
        nll, kl = self.sentence_losses(z, batch, noise), ops.sum(gaussian_kl(mean, log_variance), 1)
        return {"nll": nll, "kl": kl, "mean": mean, "log_variance": log_variance}

    def test_step(self, data: Batch) -> Logs:
        terms = self.terms(data, self.noise(training=False))
        kl = ops.mean(terms["kl"])
        return self.loss_and_logs(data, terms["nll"], kl, kl=kl)[1]

    def validate(self, data: Dataset) -> dict[str, float]:
        terms = self.held_out_terms(data)
        bound = terms["nll"] + terms["kl"]
        charged = kl_with_free_bits(terms["mean"], terms["log_variance"], self.free_bits)
        return {
            "loss": terms["nll"].mean() + float(charged),
            "elbo": -bound.mean(),
            "perplexity": perplexity(bound, terms["tokens"]),
            "kl": terms["kl"].mean(),
            "active_units": np.sum(terms["mean"].var(axis=0) > ACTIVE_VARIANCE),
        }
