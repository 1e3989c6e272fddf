"""Hu et al. (2017): a classifier reads soft sentences, and holds the generator to its labels."""

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.soft import SoftArgmax
from textgan_tf.objectives.base import Logs
from textgan_tf.objectives.likelihood import VariationalAutoencoder
from textgan_tf.settings import ControlConfig

SHARPNESS, CANDIDATES = 1.0, 8


class Control(VariationalAutoencoder):
    """Trains the generator alone. Its z comes half from the prior, and half from real sentences,
    which is what rewriting under another label needs."""

    config: ControlConfig

    def __init__(self, config: ControlConfig, networks: Networks) -> None:
        super().__init__(config, networks, "control")
        self.players = {"generator": ("generator",)}
        self.soft_argmax = SoftArgmax(SHARPNESS, networks["generator"].width, CANDIDATES, True)

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        return super().noise(rng, count) | {
            "prior_noise": self.networks["prior"].noise(rng, count),
            "is_rewritten": (np.arange(count) % 2).astype(np.float32)[:, None],
        }

    def terms(self, batch: Batch) -> Logs:
        classifier = self.networks["classifier"]
        labels = classifier.fill_in(batch["labels"], classifier(batch["tokens"]))
        return super().terms(batch | {"labels": labels})

    def update(self, batch: Batch) -> Logs:
        config, generator, prior = self.config, self.networks["generator"], self.networks["prior"]
        classifier, encoder = self.networks["classifier"], self.networks["encoder"]
        drawn, labels = ops.split(prior(batch["prior_noise"]), [prior.size], axis=1)
        free = ops.where(batch["is_rewritten"] > 0, encoder(batch["tokens"]), drawn)
        codes = ops.concatenate([free, labels], 1)
        written = self.soft_argmax.write(generator.cell(known_only=True), codes)

        def loss() -> tuple[Tensor, Logs]:
            soft = self.soft_argmax.differentiable(generator.cell(known_only=True), codes, written)
            guesses = classifier.log_chances(soft.embed(classifier.features.table), soft.lengths)
            recovered = encoder.read(soft.embed(encoder.features.table), soft.lengths)[0]
            logs = {
                "nll": ops.mean(self.terms(batch)["nll"]),
                "attribute": -ops.mean(ops.sum(labels * guesses, axis=1)),
                "code": ops.mean(ops.sum(ops.square(recovered - free), axis=1)),
                "agreement": ops.sum(labels * ops.exp(guesses)) / ops.sum(labels),
            }
            total = logs["nll"] + config.attribute_weight * logs["attribute"]
            total += config.code_weight * logs["code"]
            return total, logs | {"loss": total}

        return self.descend("generator", loss)
