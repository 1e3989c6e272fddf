"""Teacher forcing on pairs, with scheduled sampling (Bengio et al. 2015) as an option."""

import numpy as np
from keras import ops

from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.sampling import mix_in_samples
from textgan_tf.objectives.base import Logs, dropout_mask
from textgan_tf.objectives.likelihood import Likelihood, sentence_losses
from textgan_tf.settings import Seq2SeqConfig


class Seq2Seq(Likelihood):
    config: Seq2SeqConfig

    def __init__(self, config: Seq2SeqConfig, networks: Networks) -> None:
        super().__init__(config, networks, "seq2seq")

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        noise, config = super().noise(rng, count), self.config
        sizes = {"input_mask": config.embedding_size, "state_mask": self.networks["reader"].size}
        for name, size in sizes.items():
            noise[name] = dropout_mask(rng, (count, 1, size), self.dropout)
        if config.scheduled_sampling:
            shape = (count, self.networks["generator"].width)
            noise |= {name: rng.random(shape, np.float32) for name in ("coins", "uniforms")}
        return noise

    def update(self, batch: Batch) -> Logs:
        config = self.config
        if not config.scheduled_sampling:
            return super().update(batch)
        progress = ops.cast(self.steps_taken("generator"), "float32") / config.schedule_steps
        share = config.scheduled_sampling * ops.minimum(progress, 1.0)
        cell, codes = self.networks["generator"].cell(), self.networks["reader"](batch["inputs"])
        replaced = batch["coins"] < share
        fed = mix_in_samples(cell, codes, batch["tokens"], replaced, batch["uniforms"])
        return super().update(batch | {"fed": fed}) | {"sampled_share": share}

    def terms(self, batch: Batch) -> Logs:
        masks = [batch.get(name, 1.0) for name in ("input_mask", "state_mask")]
        codes = self.networks["reader"].read(batch["inputs"], *masks)
        return {"nll": sentence_losses(self.networks["generator"], codes, batch)}
