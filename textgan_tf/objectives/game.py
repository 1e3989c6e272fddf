"""TextGAN's alternating game: equations 2 and 3."""

from collections.abc import Callable

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch, Dataset, Shuffler, stream
from textgan_tf.decoding.soft import SoftArgmax, SoftSentences, candidates_for
from textgan_tf.losses import adversarial
from textgan_tf.losses.habits import habit_matching, habit_rates
from textgan_tf.networks.generator import Cell
from textgan_tf.networks.parts import lengths_of
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.likelihood import sentence_losses
from textgan_tf.objectives.matchers import Matcher
from textgan_tf.settings import GameConfig

_DISCRIMINATOR_LOGS = (
    "discriminator_loss",
    "gan",
    "reconstruction",
    "accuracy",
    "discriminator_gradient_norm",
)


class Game(Objective):
    """Every step trains G. The first of each K steps trains D before that, on its own batch."""

    config: GameConfig

    def __init__(
        self,
        config: GameConfig,
        networks: Networks,
        matcher: Callable[[GameConfig, int, int], Matcher],
        warm_up: bool = False,
    ) -> None:
        if warm_up:
            networks = {name: net for name, net in networks.items() if name != "compressor"}
        players = {"generator": ["generator"], "discriminator": ["discriminator", "compressor"]}
        super().__init__(config, networks, "warmup" if warm_up else "game", players)
        size = networks["compressor" if "compressor" in networks else "discriminator"].size
        self.matcher = matcher(config, size, len(networks["prior"].labels.shares))
        width = networks["generator"].width
        self.soft_argmax = SoftArgmax(
            config.sharpness,
            min(width, config.warmup_length) if warm_up else width,
            config.straight_through or candidates_for(config.sharpness),
            straight_through=config.straight_through > 0,
        )
        self.discriminator_logs = self.add_weight(
            (len(_DISCRIMINATOR_LOGS),), "zeros", trainable=False, name="discriminator_logs"
        )

    def dealer(self, data: Dataset) -> Callable[[int], Batch]:
        """All the sentences of a step share their labels, so features are matched within each."""
        config, labels = self.config, data.vocabulary.labels
        combinations = labels.combination(data.labels)
        shufflers = {}
        for combination in np.unique(combinations[combinations >= 0]).tolist():
            part = data.take(combinations == combination) if labels else data
            part = part.known_only() if config.known_only else part
            shufflers[combination] = [
                Shuffler(part, config.batch_size, config.seed, f"{self.name} {player}")
                for player in self.players
            ]
        shares = np.take(labels.shares, list(shufflers))

        def deal(step: int) -> Batch:
            rng = stream(config.seed, f"{self.name} labels", step)
            combination = rng.choice(list(shufflers), p=shares / shares.sum())
            for_generator, for_discriminator = shufflers[combination]
            return for_generator(step) | {
                "discriminator_tokens": for_discriminator(step // config.generator_steps)["tokens"],
                "combination": np.full(config.batch_size, combination, np.int32),
            }

        return deal

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        prior = self.networks["prior"]
        noise = {f"{player}_noise": prior.noise(rng, count) for player in self.players}
        if self.config.likelihood_weight:
            noise["code_noise"] = rng.standard_normal((count, prior.size), np.float32)
        return noise

    def update(self, batch: Batch) -> Logs:
        def train_discriminator() -> None:
            logs = self.discriminator_step(batch)
            self.discriminator_logs.assign(ops.stack([logs[key] for key in _DISCRIMINATOR_LOGS]))

        is_due = ops.equal(self.steps_taken("generator") % self.config.generator_steps, 0)
        backend.run_if(is_due, train_discriminator)
        latest = ops.unstack(ops.convert_to_tensor(self.discriminator_logs))
        return self.generator_step(batch) | dict(zip(_DISCRIMINATOR_LOGS, latest, strict=True))

    def generator_step(self, batch: Batch) -> Logs:
        config, discriminator = self.config, self.networks["discriminator"]
        codes, written = self._write(batch["generator_noise"], batch)
        real = discriminator.normalize(discriminator.pool(batch["tokens"]), training=False)

        def loss() -> tuple[Tensor, Logs]:
            sentences = self.soft_argmax.differentiable(self._cell(), codes, written)
            fake = discriminator.normalize(self._pool(sentences), training=False)
            distance = self._distance(real, fake, batch, remember=True)
            length = ops.mean(ops.cast(sentences.lengths, "float32"))
            logs = {"loss": distance, "matching": distance, "length": length}
            if config.likelihood_weight:
                logs["nll"] = self._reconstruction_loss(batch)
                logs["loss"] += config.likelihood_weight * logs["nll"]
            if config.habit_weight:
                logs["habits"] = self._habit_loss(batch["tokens"], sentences)
                logs["loss"] += config.habit_weight * logs["habits"]
            return logs["loss"], logs

        return self.descend("generator", loss)

    def discriminator_step(self, batch: Batch) -> Logs:
        config, discriminator = self.config, self.networks["discriminator"]
        codes, written = self._write(batch["discriminator_noise"], batch)

        def loss() -> tuple[Tensor, Logs]:
            pooled = [discriminator.pool(batch["discriminator_tokens"]), self._pool(written)]
            real, fake = ops.split(discriminator.normalize(ops.concatenate(pooled), True), 2)
            verdicts = discriminator.judge(ops.tanh(real)), discriminator.judge(ops.tanh(fake))
            gan = adversarial.gan_value(*verdicts, config.soft_labels)
            guesses = discriminator.reconstruct(ops.tanh(fake))
            reconstruction = adversarial.code_reconstruction(codes, guesses)
            value = (
                gan
                - config.reconstruction_weight * reconstruction
                + config.matching_weight * self._distance(real, fake, batch, remember=False)
            )
            accuracy = adversarial.accuracy(*verdicts)
            terms = {"gan": gan, "reconstruction": reconstruction, "accuracy": accuracy}
            return -value, terms | {"discriminator_loss": -value}

        return self.descend("discriminator", loss)

    def _cell(self) -> Cell:
        return self.networks["generator"].cell(self.config.known_only)

    def _write(self, noise: Tensor, batch: Batch) -> tuple[Tensor, SoftSentences]:
        combination = ops.cast(batch["combination"][:, None], "float32")
        codes = self.networks["prior"](ops.concatenate([combination, noise[:, 1:]], 1))
        return codes, self.soft_argmax.write(self._cell(), codes)

    def _pool(self, sentences: SoftSentences) -> Tensor:
        cnn = self.networks["discriminator"].features
        return cnn.pool(sentences.embed(cnn.table), sentences.lengths)

    def _distance(self, real: Tensor, fake: Tensor, batch: Batch, remember: bool) -> Tensor:
        if not self.matcher.before_tanh:
            real, fake = ops.tanh(real), ops.tanh(fake)
        if "compressor" in self.networks:
            real, fake = self.networks["compressor"](real), self.networks["compressor"](fake)
        return self.matcher.distance(real, fake, batch["combination"][0], remember)

    def _habit_loss(self, real: Tensor, fake: SoftSentences) -> Tensor:
        usual = habit_rates(real, lengths_of(real), real[..., None], 1.0)
        return habit_matching(usual, habit_rates(fake.tokens, fake.lengths, *fake.likeliest()))

    def _reconstruction_loss(self, batch: Batch) -> Tensor:
        codes = self.networks["encoder"](batch["tokens"])
        codes = ops.stop_gradient(codes) + self.config.code_noise * batch["code_noise"]
        return ops.mean(sentence_losses(self.networks["generator"], codes, batch))
