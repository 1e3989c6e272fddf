"""TextGAN's game for a generator that samples its words: feature matching by policy gradient."""

from typing import Any

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data import PAD
from textgan_tf.data.batches import Batch, BatchSampler, Dataset
from textgan_tf.losses.policy import advantages, discounted, policy_loss
from textgan_tf.networks import PretrainedDecoder, Prior
from textgan_tf.networks.pretrained.features import TransformerFeatures
from textgan_tf.networks.sentences import flatten_time, lengths_of
from textgan_tf.objectives.autoencoder import reconstruction_loss
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.frequencies import match_word_frequencies
from textgan_tf.objectives.matchers import Matcher
from textgan_tf.objectives.policy_gradient import sample


class SampledTextGAN(Objective):
    """G learns to match frozen features of real sentences. Call `look_at` and `begin` first.

    The best discriminator on frozen features needs no training: it is the matcher's witness
    function, between the real sentences and G's latest ones. A sentence's features are a sum over
    its words, so the witness's slope gives each word a reward of its own, without roll-outs.

    Args:
        generator: G.
        features: What reads the sentences.
        prior: Where z comes from.
        matching: The distance between features.
        encoder: If given, G also keeps learning to write real sentences from their codes.
        real_sentences: How many real sentences' features it matches.
        window: How many of G's batches the witness remembers.
        discount: A word also earns this share of the next word's return.
        kl_weight: Of G's divergence from itself as `begin` left it. Nothing else holds it steady
            in the ways that the features do not see.
        start_temperature: `begin` cools G to this, and the game wins back the variety that is lost.
        frequency_rounds: Of `match_word_frequencies`, which `begin` runs next.
        likelihood_weight, latent_noise: The weight of the `encoder`'s term, and its noise.
        **options: See `Objective`.
    """

    temperature = 1.0

    def __init__(
        self,
        generator: PretrainedDecoder,
        features: TransformerFeatures,
        prior: Prior,
        matching: Matcher,
        encoder: Any = None,
        real_sentences: int = 4096,
        window: int = 16,
        discount: float = 0.7,
        kl_weight: float = 0.0,
        start_temperature: float = 1.0,
        frequency_rounds: int = 0,
        likelihood_weight: float = 0.0,
        latent_noise: float = 0.55,
        name: str = "game",
        **options: Any,
    ) -> None:
        networks = {"encoder": encoder, "prior": prior, "generator": generator}
        super().__init__(networks, {"generator": ["generator"]}, name, **options)
        self.generator, self.features, self.matcher = generator, features, matching
        self.encoder, self.discount, self.start_temperature = encoder, discount, start_temperature
        self.likelihood_weight, self.latent_noise = likelihood_weight, latent_noise
        self.frequency_rounds, self.kl_weight = frequency_rounds, kl_weight
        self.reference = generator.frozen_copy("reference") if kl_weight else None
        self.real, self.fake = (
            self.add_weight((rows, features.size), "zeros", trainable=False, name=side)
            for side, rows in (("real", real_sentences), ("fake", window * self.batch_size))
        )

    def train_step(self, data: Batch) -> Logs:
        noise = self.noise()
        z, tokens = sample(self.networks, data, noise, "game")  # (batch, time)
        rewards, logs = self.word_rewards(tokens)
        is_text = ops.cast(ops.not_equal(tokens, PAD), "float32")
        # The features are means. Rewards that were below 0 on average would pay G to end early.
        rewards -= is_text * ops.sum(rewards) / ops.sum(is_text)
        gains = advantages(discounted(rewards, self.discount), is_text)
        gains *= ops.rsqrt(ops.sum(ops.square(gains)) / ops.sum(is_text) + 1e-30)
        logs["length"] = ops.mean(ops.sum(is_text, axis=1))

        def loss() -> tuple[Tensor, Logs]:
            generator, terms = self.generator.prepared(), {}
            outputs = generator.teacher_force(z, generator.embed(tokens), lengths_of(tokens))
            value = policy_loss(generator.token_losses(outputs, tokens), gains)
            if self.reference is not None:
                terms["kl"] = self.divergence(generator, outputs, z, tokens)
                value += self.kl_weight * terms["kl"]
            if self.likelihood_weight and self.encoder is not None:
                given = (self.encoder, generator, data, noise, self.latent_noise)
                terms["nll"] = reconstruction_loss(*given)
                value += self.likelihood_weight * terms["nll"]
            return value, {"loss": value} | terms

        return self.apply_gradients("generator", loss) | logs

    def word_rewards(self, tokens: Tensor) -> tuple[Tensor, Logs]:
        """(batch, time): how much each word raises its sentence's witness, to first order."""
        states = self.features.states(tokens)  # (batch, time, width)
        pooled = ops.sum(states, axis=1)
        # These sentences are not yet among the fake ones, where each would count against itself.
        real, fake = ops.convert_to_tensor(self.real), ops.convert_to_tensor(self.fake)
        witness = self.matcher.witness(real, fake)
        slopes = backend.gradient(lambda at: ops.sum(witness(self.features.activate(at))), pooled)
        features = self.features.activate(pooled)
        distance = ops.mean(witness(real[:256])) - ops.mean(witness(features))
        self.fake.assign(ops.concatenate([fake, features])[-fake.shape[0] :])
        return ops.matmul(states, slopes[:, :, None])[:, :, 0], {"matching": distance}

    def divergence(self, generator: Any, outputs: Tensor, z: Tensor, tokens: Tensor) -> Tensor:
        """KL(reference ‖ G) over the whole vocabulary, summed along a sentence."""
        assert self.reference is not None
        reference, is_text = self.reference.prepared(), ops.not_equal(flatten_time(tokens), PAD)
        theirs = reference.teacher_force(z, reference.embed(tokens), lengths_of(tokens))
        rows = backend.rows(is_text)
        before, now = (  # (rows, vocabulary)
            ops.log_softmax(ops.cast(decoder.logits(rows.take(flatten_time(each))), "float32"))
            for decoder, each in ((reference, ops.stop_gradient(theirs)), (generator, outputs))
        )
        each_word = ops.sum(ops.exp(before) * (before - now), axis=1)
        total = ops.sum(ops.where(rows.take(is_text), each_word, 0.0))
        return total / ops.cast(ops.shape(tokens)[0], "float32")

    def look_at(self, data: Dataset) -> None:
        """Whiten the features by some real sentences, and keep those of the others.

        Sentences vary less under a whitening that was fitted to them, and G would copy that.
        """
        self.data, count = data, self.real.shape[0]
        sampler = BatchSampler(data, min(count + count // 3, len(data)), self.seed, "real features")
        pooled = self._read(self.features.pool, sampler(0)["tokens"])
        held_apart = len(pooled) // 4
        moved = self.features.fit_to(pooled[: max(held_apart, 2)])
        matched = np.resize(pooled[held_apart:] - moved, (count, pooled.shape[1]))
        self.real.assign(self.features.activate(ops.convert_to_tensor(matched)))

    def begin(self) -> None:
        self.generator.sharpen(self.start_temperature)
        given = (self.generator, self.networks["prior"], self.data, self.frequency_rounds, True)
        match_word_frequencies(*given, self.batch_size, self.seed)
        if self.reference is not None:
            for copy, weight in zip(self.reference.weights, self.generator.weights, strict=True):
                copy.assign(weight.numpy())  # JAX cannot train with a buffer that is shared
        self.fake.assign(self._read(self.features, self.generate(self.fake.shape[0], self.seed)))

    def _read(self, function: Any, tokens: np.ndarray) -> np.ndarray:
        read = backend.compiled(function, self.features.variables)
        parts = np.split(tokens, range(self.batch_size, len(tokens), self.batch_size))
        return np.concatenate(list(map(read, parts)))
