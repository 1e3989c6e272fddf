"""What the language model, the autoencoders and seq2seq share: the likelihood of real sentences."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data import PAD
from textgan_tf.data.batches import Batch, Dataset
from textgan_tf.networks.sentences import lengths_of
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.noise import Noise


class TeacherForcing(Objective):
    """One player trains the generator and whatever encodes its input.

    Args:
        networks: By name.
        dropout: On the generator's word vectors and outputs.
        word_dropout: The share of its input words that are hidden.
        **options: See `Objective`.
    """

    has_likelihood = True

    def __init__(
        self, networks: Networks, dropout: float = 0.0, word_dropout: float = 0.0, **options: Any
    ) -> None:
        super().__init__(networks, {"generator": ["generator", "encoder", "reader"]}, **options)
        self.generator = networks["generator"]
        self.dropout, self.word_dropout = dropout, word_dropout
        self._held_out: Callable[..., Batch] | None = None

    def terms(self, batch: Batch, noise: Noise) -> Logs:
        """Values for each sentence. Its (batch,) negative log-likelihood, "nll", is always one."""
        raise NotImplementedError

    def sentence_losses(self, z: Tensor, batch: Batch, noise: Noise, fed: Tensor = None) -> Tensor:
        """(batch,): -log p(sentence | z, its labels). The generator is `fed` it, unless told."""
        tokens, generator = batch["tokens"], self.generator.prepared()
        z = ops.concatenate([z, batch["labels"]], 1) if "labels" in batch else z
        vectors = generator.embed(tokens if fed is None else fed)  # (batch, time, embedding)
        vectors = noise.drop_words("words", vectors, self.word_dropout)
        vectors = noise.dropout("vectors", vectors, self.dropout)
        outputs = generator.teacher_force(z, vectors, lengths_of(tokens))  # (batch, time, size)
        outputs = noise.dropout("outputs", outputs, self.dropout)
        return ops.sum(generator.token_losses(outputs, tokens), axis=1)

    def loss_and_logs(
        self, batch: Batch, nll: Tensor, penalty: Tensor = 0.0, **logs: Tensor
    ) -> tuple[Tensor, Logs]:
        """The mean of `nll` plus `penalty`, as `apply_gradients` wants it."""
        loss, length = ops.mean(nll) + penalty, ops.cast(lengths_of(batch["tokens"]), "float32")
        return loss, {"loss": loss, "token_loss": ops.sum(nll) / ops.sum(length), **logs}

    def test_step(self, data: Batch) -> Logs:
        return self.loss_and_logs(data, self.terms(data, self.noise(training=False))["nll"])[1]

    def held_out_terms(self, data: Dataset) -> Batch:
        """`terms` of every sentence, without dropout, and its number of "tokens"."""
        self._held_out = self._held_out or backend.compiled(
            lambda batch, step: self.terms(batch, Noise(self.seed, "held out", step, False)),
            self.variables,
        )
        parts = [
            self._held_out(batch, np.int32(step)) | {"tokens": (batch["tokens"] != PAD).sum(axis=1)}
            for step, batch in enumerate(data.chunks(self.batch_size))
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def validate(self, data: Dataset) -> dict[str, float]:
        terms = self.held_out_terms(data)
        measures = {"loss": terms["nll"].mean()}
        if self.has_likelihood:
            measures["perplexity"] = perplexity(terms["nll"], terms["tokens"])
        return measures


def perplexity(nats: np.ndarray, tokens: np.ndarray) -> float:
    return float(np.exp(min(nats.sum(dtype=np.float64) / tokens.sum(), 100)))
