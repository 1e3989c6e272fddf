"""Hu et al. (2017): a classifier reads soft sentences, and holds the generator to its labels."""

from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.soft import SoftArgmax
from textgan_tf.networks import Classifier, Decoder, GaussianEncoder, Prior
from textgan_tf.objectives.base import Logs
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.vae import VAE

SHARPNESS, CANDIDATES = 1.0, 8


class ControlledVAE(VAE):
    """Trains the generator of a labelled `VAE` alone.

    Args:
        encoder, generator, prior: The VAE's.
        classifier: Trained on the labels. It stays as it is.
        attribute_weight: λc, of writing the asked labels.
        latent_weight: λz, of keeping what z says.
        **options: See `VAE`.
    """

    def __init__(
        self,
        encoder: GaussianEncoder,
        generator: Decoder,
        prior: Prior,
        classifier: Classifier,
        attribute_weight: float = 5.0,
        latent_weight: float = 0.1,
        name: str = "control",
        **options: Any,
    ) -> None:
        super().__init__(encoder, generator, prior, name=name, **options)
        self.classifier = self.networks["classifier"] = classifier
        self.players = {"generator": ("generator",)}
        self.attribute_weight, self.latent_weight = attribute_weight, latent_weight
        self.soft_argmax = SoftArgmax(SHARPNESS, generator.sequence_length, CANDIDATES, True)

    def train_step(self, data: Batch) -> Logs:
        noise, tokens, prior = self.noise(), data["tokens"], self.prior
        # Half the codes are those of real sentences, which rewriting under another label needs.
        drawn = prior(noise.uniform("prior", tokens, prior.noise_size))
        free, labels = ops.split(drawn, [prior.size], axis=1)
        is_rewritten = ops.arange(ops.shape(tokens)[0], dtype="int32")[:, None] % 2 > 0
        free = ops.where(is_rewritten, self.encoder(tokens), free)
        z = ops.concatenate([free, labels], 1)
        written = self.soft_argmax.write(self.generator.prepared(known_only=True), z)

        def loss() -> tuple[Tensor, Logs]:
            soft = self.soft_argmax.differentiable(
                self.generator.prepared(known_only=True), z, written
            )
            guesses = self.classifier.log_probabilities(self.classifier.features(soft))
            logs = {
                "nll": ops.mean(self.terms(data, noise)["nll"]),
                "attribute": -ops.mean(ops.sum(labels * guesses, axis=1)),
                "code": ops.mean(ops.sum(ops.square(self.encoder(soft) - free), axis=1)),
                "agreement": ops.sum(labels * ops.exp(guesses)) / ops.sum(labels),
            }
            total = logs["nll"] + self.attribute_weight * logs["attribute"]
            total += self.latent_weight * logs["code"]
            return total, logs | {"loss": total}

        return self.apply_gradients("generator", loss)

    def terms(self, batch: Batch, noise: Noise) -> Logs:
        labels = self.prior.labels.fill_in(batch["labels"], self.classifier(batch["tokens"]))
        return super().terms(batch | {"labels": labels}, noise)
