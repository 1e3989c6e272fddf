"""SeqGAN (Yu et al. 2017): a discriminator of sampled sentences, and policy gradient."""

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data import PAD
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.rollouts import prefix_values
from textgan_tf.decoding.sampling import SAMPLE, write
from textgan_tf.losses.adversarial import accuracy
from textgan_tf.losses.likelihood import word_losses
from textgan_tf.losses.policy import advantages, policy_loss
from textgan_tf.networks.parts import lengths_of
from textgan_tf.objectives.base import Logs, Objective, dropout_mask
from textgan_tf.settings import PolicyConfig, SeqGANConfig


def sample(
    networks: Networks, batch: Batch, purpose: str, known_only: bool = False
) -> tuple[Tensor, Tensor]:
    if "reader" in networks:
        codes = networks["reader"](batch["inputs"])
    else:
        codes = networks["prior"](batch[f"{purpose}_noise"])
    cell = networks["generator"].cell(known_only)
    return codes, write(cell, codes, SAMPLE, batch[f"{purpose}_uniforms"])


def sampling_noise(networks: Networks, rng: np.random.Generator, count: int, purpose: str) -> Batch:
    return {
        f"{purpose}_noise": networks["prior"].noise(rng, count),
        f"{purpose}_uniforms": rng.random((count, networks["generator"].width), np.float32),
    }


class PolicyGradient(Objective):
    """Raises `reward` with roll-outs from every prefix."""

    config: PolicyConfig
    known_only = False

    def __init__(
        self, config: PolicyConfig, networks: Networks, players: tuple[str, ...] = ("generator",)
    ) -> None:
        super().__init__(config, networks, "policy", {player: [player] for player in players})
        self.batch_size = config.policy_batch_size
        self.rollout_policy = networks["generator"].twin()

    def reward(self, tokens: Tensor) -> Tensor:
        """What each row of tokens is worth."""
        raise NotImplementedError

    def costs(self, codes: Tensor, tokens: Tensor) -> tuple[Tensor, Logs]:
        """What is taken from the value of each (batch, time) word."""
        return 0.0, {}

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        width = self.rollout_policy.width
        uniforms = rng.random((count, self.config.rollouts, width, width), np.float32)
        return sampling_noise(self.networks, rng, count, "policy") | {"rollout_uniforms": uniforms}

    def update(self, batch: Batch) -> Logs:
        generator = self.networks["generator"]
        codes, tokens = sample(self.networks, batch, "policy", self.known_only)
        lagged = self.rollout_policy.cell(self.known_only)
        values = prefix_values(lagged, codes, tokens, batch["rollout_uniforms"], self.reward)
        costs, cost_logs = self.costs(codes, tokens)
        gains = advantages(values - costs, ops.cast(ops.not_equal(tokens, PAD), "float32"))
        rewards = ops.take_along_axis(values, lengths_of(tokens)[:, None] - 1, axis=1)

        def loss() -> tuple[Tensor, Logs]:
            value = policy_loss(word_losses(generator.cell(self.known_only), codes, tokens), gains)
            return value, {"loss": value, "reward": ops.mean(rewards)}

        logs = self.descend("generator", loss)
        for old, new in zip(self.rollout_policy.weights, generator.weights, strict=True):
            old.assign(new + self.config.rollout_lag * (old - new))
        return logs | cost_logs


class SampleDiscrimination(Objective):
    """D's pre-training: real sentences against the generator's samples."""

    config: SeqGANConfig

    def __init__(self, config: SeqGANConfig, networks: Networks) -> None:
        super().__init__(config, networks, "discriminator", {"discriminator": ["discriminator"]})

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        return _discriminator_noise(self, rng, count)

    def update(self, batch: Batch) -> Logs:
        logs = _discriminator_step(self, batch)
        return logs | {"loss": logs["discriminator_loss"]}


class SeqGAN(PolicyGradient):
    """Rounds of a policy step, rewarded by D, and a step of D."""

    def __init__(self, config: SeqGANConfig, networks: Networks) -> None:
        super().__init__(config, networks, ("generator", "discriminator"))

    def reward(self, tokens: Tensor) -> Tensor:
        return self.networks["discriminator"].call(tokens)

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        return super().noise(rng, count) | _discriminator_noise(self, rng, count)

    def update(self, batch: Batch) -> Logs:
        return super().update(batch) | _discriminator_step(self, batch)


def _discriminator_noise(objective: Objective, rng: np.random.Generator, count: int) -> Batch:
    assert isinstance(objective.config, SeqGANConfig)
    shape = (count, objective.networks["discriminator"].size)
    mask = dropout_mask(rng, shape, objective.config.discriminator_dropout)
    return sampling_noise(objective.networks, rng, count, "fake") | {"dropout": mask}


def _discriminator_step(objective: Objective, batch: Batch) -> Logs:
    both = ops.concatenate([batch["tokens"], sample(objective.networks, batch, "fake")[1]])

    def loss() -> tuple[Tensor, Logs]:
        dropout = ops.concatenate([batch["dropout"]] * 2)
        real, fake = ops.split(objective.networks["discriminator"].logit(both, dropout), 2)
        value = ops.mean(ops.softplus(-real) + ops.softplus(fake))
        right = accuracy(ops.sigmoid(real), ops.sigmoid(fake))
        return value, {"discriminator_loss": value, "accuracy": right}

    return objective.descend("discriminator", loss)
