"""TextGAN (Zhang et al. 2017): the alternating game of equations 2 and 3."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch, Dataset, GameSampler
from textgan_tf.decoding.soft import SoftArgmax, candidates_for
from textgan_tf.losses.adversarial import (
    accuracy,
    gan_value,
    generator_gan_loss,
    latent_reconstruction,
)
from textgan_tf.losses.habits import habit_matching, habit_rates
from textgan_tf.networks import Compressor, Decoder, Discriminator, Prior, UniformPrior
from textgan_tf.networks.sentences import SoftSentences, lengths_of
from textgan_tf.objectives.autoencoder import reconstruction_loss
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.frequencies import match_word_frequencies
from textgan_tf.objectives.matchers import Matcher, matcher_named
from textgan_tf.objectives.noise import Noise


class TextGAN(Objective):
    """G learns to match the features that D finds in real sentences; D learns to tell them apart.

    Its players are "generator" and "discriminator". Pre-train G with an `Autoencoder` first. For
    the paper's own game, pass `sharpness=10_000, straight_through=0, habit_weight=0,
    known_only=False` and no encoder.

    Args:
        generator: G, which writes the sentence of a latent code z by argmax.
        discriminator: D, with its real/fake head and its head that reconstructs z.
        compressor: For MMD-L: narrows D's features before they are matched. D trains it.
        prior: Where z comes from; U(-1, 1) unless given.
        encoder: If given, G also keeps learning to write real sentences from their codes.
        matching: The distance between features: "mmd", "mean", "covariance", or a `Matcher`.
        generator_steps: K, the steps of G to one of D.
        reconstruction_weight, matching_weight: λr and λm of equation 2.
        compressor_speed: The compressor's learning rate, as a share of D's. At 1 it soon maps real
            and generated sentences to two points, and G has no gradient left.
        soft_labels: D's probability stays this far from 0 and 1.
        sharpness: L of the soft-argmax.
        straight_through: Write by argmax, and pass the gradient through this many best words.
            With 0, G writes by soft-argmax.
        feedback_gradient: See `SoftArgmax`. Without it, G mixes at most the best 8 words.
        sequence_length: Cut generated sentences here, as the paper's warm-up does.
        known_only: Whether G is kept from writing the unknown token.
        habit_weight: Of matching how often sentences end and repeat themselves.
        likelihood_weight, latent_noise: The weight of the `encoder`'s term, and its noise.
        frequency_rounds: Of `match_word_frequencies`, in `finish`.
        **options: See `Objective`.
    """

    def __init__(
        self,
        generator: Decoder,
        discriminator: Discriminator,
        compressor: Compressor | None = None,
        *,
        prior: Prior | None = None,
        encoder: Any = None,
        matching: str | Matcher = "mmd",
        generator_steps: int = 5,
        reconstruction_weight: float = 0.01,
        matching_weight: float = 0.001,
        compressor_speed: float = 0.05,
        soft_labels: float = 0.01,
        sharpness: float = 2.0,
        straight_through: int = 8,
        feedback_gradient: bool = True,
        sequence_length: int | None = None,
        known_only: bool = True,
        habit_weight: float = 4.0,
        likelihood_weight: float = 0.03,
        latent_noise: float = 0.55,
        frequency_rounds: int = 0,
        name: str = "game",
        **options: Any,
    ) -> None:
        prior = UniformPrior(generator.latent_size) if prior is None else prior
        networks = {"encoder": encoder, "prior": prior, "generator": generator}
        networks |= {"discriminator": discriminator, "compressor": compressor}
        players = {"generator": ["generator"], "discriminator": ["discriminator", "compressor"]}
        super().__init__(networks, players, name, **options)
        self.generator, self.discriminator, self.compressor = generator, discriminator, compressor
        self.prior, self.encoder, self.compressor_speed = prior, encoder, compressor_speed
        if isinstance(matching, str):
            size = discriminator.size if compressor is None else compressor.size
            matching = matcher_named(matching, size, len(prior.one_hots))
        self.matcher = matching
        self.soft_argmax = SoftArgmax(
            sharpness,
            min(generator.sequence_length, sequence_length or generator.sequence_length),
            straight_through or candidates_for(sharpness) or (None if feedback_gradient else 8),
            straight_through > 0,
            feedback_gradient,
        )
        self.generator_steps, self.known_only = generator_steps, known_only
        self.reconstruction_weight, self.matching_weight = reconstruction_weight, matching_weight
        self.soft_labels, self.habit_weight = soft_labels, habit_weight
        self.likelihood_weight, self.latent_noise = likelihood_weight, latent_noise
        self.frequency_rounds = frequency_rounds
        self.discriminator_logs = self.latest_logs(
            "discriminator", "discriminator_loss", "gan", "reconstruction", "accuracy"
        )

    def train_step(self, data: Batch) -> Logs:
        """One step of G. The first of every K is preceded by a step of D."""
        noise = self.noise()

        def train_discriminator() -> Logs:
            z, fake = self.write(data, noise, "discriminator")
            with self._slowed_compressor():
                return self.apply_gradients(
                    "discriminator", lambda: self.discriminator_loss(data, z, fake)
                )

        logs = self.every(self.generator_steps, train_discriminator, self.discriminator_logs)

        z, fake = self.write(data, noise, "generator")
        (real,) = self.discriminator.pool(data["tokens"])
        return logs | self.apply_gradients(
            "generator", lambda: self.generator_loss(data, noise, z, fake, real)
        )

    def write(self, batch: Batch, noise: Noise, player: str) -> tuple[Tensor, SoftSentences]:
        """z from the prior, with the batch's labels, and G's sentences for it."""
        uniforms = noise.uniform(f"{player} prior", batch["tokens"], self.prior.noise_size)
        z = self.prior(uniforms, self._combinations(batch))  # (batch, latent_size)
        return z, self.soft_argmax.write(self.generator.prepared(self.known_only), z)

    def discriminator_loss(
        self, batch: Batch, z: Tensor, fake: SoftSentences
    ) -> tuple[Tensor, Logs]:
        """Equation 2: D maximises L_GAN - λr L_recon + λm L_matching."""
        discriminator, tokens = (
            self.discriminator,
            batch.get("discriminator_tokens", batch["tokens"]),
        )
        real_f, fake_f = discriminator.pool(tokens, fake, training=True)  # (batch, features)
        verdicts = discriminator.classify(real_f), discriminator.classify(fake_f)  # (batch,)
        gan = gan_value(*verdicts, self.soft_labels)
        reconstruction = latent_reconstruction(z, discriminator.reconstruct(fake_f))
        matching = self._distance(batch, real_f, fake_f, remember=False)
        loss = -(
            gan - self.reconstruction_weight * reconstruction + self.matching_weight * matching
        )
        if self.compressor is not None:
            # This term is all that trains the compressor, and λm would sink its gradient below
            # Adam's epsilon. So it alone gets the rest of the term; the loss keeps its value.
            real_f, fake_f = ops.stop_gradient(real_f), ops.stop_gradient(fake_f)
            whole = self._distance(batch, real_f, fake_f, remember=False)
            loss -= (1 - self.matching_weight) * (whole - ops.stop_gradient(whole))
        logs = {"gan": gan, "reconstruction": reconstruction, "accuracy": accuracy(*verdicts)}
        return loss, logs | {"discriminator_loss": loss}

    def generator_loss(
        self, batch: Batch, noise: Noise, z: Tensor, fake: SoftSentences, real_f: Tensor
    ) -> tuple[Tensor, Logs]:
        """Equation 3: G minimises L_matching. Two further terms keep it near fluent text."""
        generator, tokens = self.generator.prepared(self.known_only), batch["tokens"]
        fake = self.soft_argmax.differentiable(generator, z, fake)
        (fake_f,) = self.discriminator.pool(fake)
        loss = self._distance(batch, real_f, fake_f, remember=noise.training)
        logs = {"matching": loss, "length": ops.mean(ops.cast(fake.lengths, "float32"))}
        if self.likelihood_weight and self.encoder is not None:
            given = (self.encoder, self.generator.prepared(), batch, noise, self.latent_noise)
            logs["nll"] = reconstruction_loss(*given)
            loss += self.likelihood_weight * logs["nll"]
        if self.habit_weight:
            usual = habit_rates(tokens, lengths_of(tokens), tokens[..., None], 1.0)
            ours = habit_rates(fake.tokens, fake.lengths, *fake.likeliest())
            logs["habits"] = habit_matching(usual, ours)
            loss += self.habit_weight * logs["habits"]
        return loss, {"loss": loss} | logs

    def test_step(self, data: Batch) -> Logs:
        noise, (real,) = self.noise(training=False), self.discriminator.pool(data["tokens"])
        return self.generator_loss(data, noise, *self.write(data, noise, "generator"), real)[1]

    def batch_sampler(self, data: Dataset) -> Callable[[int], Batch]:
        period = self.generator_steps
        return GameSampler(data, self.batch_size, self.seed, self.name, period, self.known_only)

    def finish(self, data: Dataset) -> None:
        given = (self.generator, self.prior, data, self.frequency_rounds)
        match_word_frequencies(*given, batch_size=self.batch_size, seed=self.seed)

    def _distance(self, batch: Batch, real: Tensor, fake: Tensor, remember: bool) -> Tensor:
        if not self.matcher.before_tanh:
            real, fake = map(self.discriminator.features.activate, (real, fake))
        if self.compressor is not None:
            real, fake = self.compressor(real), self.compressor(fake)
        return self.matcher.distance(real, fake, self._combinations(batch)[0], remember)

    @contextlib.contextmanager
    def _slowed_compressor(self) -> Iterator[None]:
        weights = [] if self.compressor is None else self.compressor.trainable_weights
        before = [ops.copy(weight) for weight in weights]
        yield
        for weight, old in zip(weights, before, strict=True):
            weight.assign(old + self.compressor_speed * (weight - old))

    def _combinations(self, batch: Batch) -> Tensor:
        if "labels" in batch:
            return self.prior.combination_of(batch["labels"])
        return ops.zeros_like(batch["tokens"][:, 0])


class CompressorPretraining(TextGAN):
    """MMD-L's compressor learns, alone, to bring out where real and generated features differ.

    It takes `TextGAN`'s arguments.
    """

    def __init__(self, *networks: Any, **options: Any) -> None:
        super().__init__(*networks, **options)
        self.players = {"compressor": ("compressor",)}

    def train_step(self, data: Batch) -> Logs:
        fake = self.write(data, self.noise(), "discriminator")[1]
        features = self.discriminator.pool(data["tokens"], fake)

        def loss() -> tuple[Tensor, Logs]:
            matching = self._distance(data, features[0], features[1], remember=True)
            return -matching, {"loss": -matching, "matching": matching}

        with self._slowed_compressor():
            return self.apply_gradients("compressor", loss)


class StandardGAN(TextGAN):
    """What the paper sets feature matching against: G maximises log D, and D only L_GAN.

    It takes `TextGAN`'s arguments, and ignores those of the matching and reconstruction terms.
    """

    def __init__(self, *networks: Any, **options: Any) -> None:
        options |= {"matching": "none", "matching_weight": 0.0, "reconstruction_weight": 0.0}
        super().__init__(*networks, **options)

    def _distance(self, batch: Batch, real: Tensor, fake: Tensor, remember: bool) -> Tensor:
        return generator_gan_loss(self.discriminator.classify(fake), self.soft_labels)
