"""Teacher forcing: the language model, the autoencoders and the VAE."""

import functools
from collections.abc import Callable

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data import PAD
from textgan_tf.data.batches import Batch, Dataset, Shuffler, stream
from textgan_tf.losses.likelihood import gaussian_kl, word_losses
from textgan_tf.networks.generator import Generator
from textgan_tf.networks.parts import lengths_of
from textgan_tf.objectives.base import Logs, Objective, dropout_mask
from textgan_tf.settings import LikelihoodConfig, NoisyCodeConfig, VariationalConfig

CODES_TO_FIT = 20_000
ACTIVE_VARIANCE = 0.01  # Burda et al. 2016


def sentence_losses(generator: Generator, codes: Tensor, batch: Batch) -> Tensor:
    """-log p(sentence | code) for each row, under whatever dropout masks the batch holds."""
    if "labels" in batch:
        codes = ops.concatenate([codes, batch["labels"]], 1)
    input_mask = None
    if "word_mask" in batch:
        input_mask = generator.low(batch["word_mask"]) * generator.low(batch["vector_mask"])
    training = (input_mask, batch.get("hidden_mask"), batch.get("fed"))
    losses = word_losses(generator.cell(), codes, batch["tokens"], *training)
    return ops.sum(losses, axis=1)


class Likelihood(Objective):
    """A plain language model. Subclasses give the generator a code for each sentence."""

    config: LikelihoodConfig
    has_likelihood = True

    def __init__(self, config: LikelihoodConfig, networks: Networks, name: str = "mle") -> None:
        super().__init__(config, networks, name, {"generator": ["generator", "encoder", "reader"]})
        self.dropout = config.dropout

    def dealer(self, data: Dataset) -> Callable[[int], Batch]:
        self.dropout = self.config.dropout_for(len(data))
        return super().dealer(data)

    def terms(self, batch: Batch) -> Logs:
        """Values for each sentence; "nll" is always among them."""
        codes = ops.zeros_like(batch["tokens"][:, :1], "float32")
        return {"nll": sentence_losses(self.networks["generator"], codes, batch)}

    def penalty(self, terms: Logs) -> tuple[Tensor, Logs]:
        return 0.0, {}

    def code_noise(self, rng: np.random.Generator, count: int) -> Batch:
        return {"noise": rng.standard_normal((count, self.networks["prior"].size), np.float32)}

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        config, noise = self.config, self.code_noise(rng, count)
        if self.dropout or config.word_dropout:
            generator = self.networks["generator"]
            width, outputs = generator.width, generator.output_size
            noise |= {
                "word_mask": (rng.random((count, width, 1)) >= config.word_dropout).astype("f4"),
                "vector_mask": dropout_mask(rng, (count, 1, config.embedding_size), self.dropout),
                "hidden_mask": dropout_mask(rng, (count, 1, outputs), self.dropout),
            }
        return noise

    def update(self, batch: Batch) -> Logs:
        def loss() -> tuple[Tensor, Logs]:
            terms = self.terms(batch)
            penalty, logs = self.penalty(terms)
            total = ops.mean(terms["nll"]) + penalty
            length = ops.mean(ops.cast(lengths_of(batch["tokens"]), "float32"))
            return total, {"loss": total, "token_loss": ops.mean(terms["nll"]) / length, **logs}

        return self.descend("generator", loss)

    @functools.cached_property
    def _compiled_terms(self) -> Callable[[Batch], Batch]:
        return backend.compiled(self.terms, self.variables)

    def held_out_terms(self, data: Dataset) -> Batch:
        """`terms` of every sentence, without dropout, and its number of tokens."""
        rng, parts = stream(self.config.seed, "held out"), []
        for batch in data.chunks(self.config.batch_size):
            terms = self._compiled_terms(batch | self.code_noise(rng, len(batch["tokens"])))
            parts.append(terms | {"tokens": (batch["tokens"] != PAD).sum(axis=1)})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def validate(self, data: Dataset) -> dict[str, float]:
        terms = self.held_out_terms(data)
        return {"loss": terms["nll"].mean(), "perplexity": _perplexity(terms["nll"], terms)}


def _perplexity(nats: np.ndarray, terms: Batch) -> float:
    return float(np.exp(min(nats.sum(dtype=np.float64) / terms["tokens"].sum(), 100)))


class Autoencoder(Likelihood):
    """The paper's: the encoder's features are the code."""

    has_likelihood = False

    def __init__(self, config: LikelihoodConfig, networks: Networks) -> None:
        super().__init__(config, networks, "autoencoder")

    def codes(self, batch: Batch) -> Tensor:
        return self.networks["encoder"](batch["tokens"])

    def terms(self, batch: Batch) -> Logs:
        return {"nll": sentence_losses(self.networks["generator"], self.codes(batch), batch)}

    def validate(self, data: Dataset) -> dict[str, float]:
        return {"loss": self.held_out_terms(data)["nll"].mean()}


class NoisyAutoencoder(Autoencoder):
    """A small code, blurred so that every point near it decodes well; then a prior is fitted."""

    config: NoisyCodeConfig

    def codes(self, batch: Batch) -> Tensor:
        return super().codes(batch) + self.config.code_noise * batch["noise"]

    def finish(self, data: Dataset) -> None:
        encoder = self.networks["encoder"]
        encode = backend.compiled(encoder, encoder.variables)
        data = data.known_only()  # since the generator will never write an unknown word
        count = min(len(data), CODES_TO_FIT)
        sample = data.take(Shuffler(data, count, self.config.seed, "prior").rows(0))
        codes = [encode(batch["tokens"]) for batch in sample.chunks(self.config.batch_size)]
        combinations = data.vocabulary.labels.combination(sample.labels)
        self.networks["prior"].fit_to(np.concatenate(codes), combinations, self.config.prior_noise)


class VariationalAutoencoder(Likelihood):
    """Bowman et al. 2016, with KL annealing and free bits (Kingma et al. 2016)."""

    config: VariationalConfig

    def __init__(self, config: VariationalConfig, networks: Networks, name: str = "vae") -> None:
        super().__init__(config, networks, name)

    def terms(self, batch: Batch) -> Logs:
        mean, log_variance = self.networks["encoder"].posterior(batch["tokens"])
        codes = mean + ops.exp(0.5 * log_variance) * batch["noise"]
        nll = sentence_losses(self.networks["generator"], codes, batch)
        kl, variance = gaussian_kl(mean, log_variance), ops.exp(log_variance)
        return {"nll": nll, "kl": kl, "mean": mean, "variance": variance}

    def _charged(self, terms: Logs) -> Tensor:
        """The KL, with up to `free_bits` of each dimension's information at a flat price.

        Only information is free: the rest of the KL still pulls the codes onto the prior.
        """
        signal = ops.var(terms["mean"], axis=0) / ops.mean(terms["variance"], axis=0)
        unused = ops.relu(self.config.free_bits - 0.5 * ops.log1p(signal))
        return ops.sum(ops.mean(terms["kl"], axis=0) + unused)

    def penalty(self, terms: Logs) -> tuple[Tensor, Logs]:
        steps = ops.cast(self.steps_taken("generator"), "float32")
        weight = ops.minimum(steps / self.config.anneal_steps, 1.0)
        kl = ops.mean(terms["kl"], axis=0)
        active = ops.sum(ops.cast(ops.var(terms["mean"], axis=0) > ACTIVE_VARIANCE, "float32"))
        logs = {"kl": ops.sum(kl), "kl_weight": weight, "active_units": active}
        return weight * self._charged(terms), logs

    def validate(self, data: Dataset) -> dict[str, float]:
        terms = self.held_out_terms(data)
        bound = terms["nll"] + terms["kl"].sum(axis=1)
        return {
            "loss": terms["nll"].mean() + float(self._charged(terms)),
            "elbo": -bound.mean(),
            "perplexity": _perplexity(bound, terms),
            "kl": terms["kl"].sum(axis=1).mean(),
            "active_units": np.sum(terms["mean"].var(axis=0) > ACTIVE_VARIANCE),
        }
