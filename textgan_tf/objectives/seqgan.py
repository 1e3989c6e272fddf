"""SeqGAN (Yu et al. 2017): policy gradient, rewarded by a discriminator of sampled sentences."""

from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data import END
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.rollouts import Rollouts
from textgan_tf.losses.adversarial import accuracy, binary_cross_entropy
from textgan_tf.networks import Decoder, HighwayDiscriminator, NoPrior
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.policy_gradient import PolicyGradient, sample


class SeqGAN(PolicyGradient):
    """Its players are "generator" and "discriminator". Pre-train the first as a `LanguageModel`.

    Args:
        generator: The policy, which samples a sentence a word at a time.
        discriminator: Whose probability that a sentence is real is its reward.
        dropout: Before the discriminator's last layer.
        l2: The weight of the L2 term on that layer.
        round_steps: The discriminator's steps to one of the generator. A step of `fit` is one of
            the discriminator's.
        shortest: A sample of fewer words is worth nothing, as is one that never ends. Max pooling
            hides a sentence's length from the discriminator, so either would fool it.
        **options: See `PolicyGradient` and `Objective`.
    """

    def __init__(
        self,
        generator: Decoder,
        discriminator: HighwayDiscriminator,
        dropout: float = 0.25,
        l2: float = 0.0,
        round_steps: int = 1,
        shortest: int = 0,
        **options: Any,
    ) -> None:
        players = ("generator", "discriminator")
        super().__init__(_networks(generator, discriminator), players, **options)
        self.discriminator, self.dropout, self.l2 = discriminator, dropout, l2
        self.round_steps, self.shortest = round_steps, shortest
        self.generator_logs = self.latest_logs("generator", "loss", "reward")

    def train_step(self, data: Batch) -> Logs:
        """A step of D. The first of each round follows one of the generator."""
        noise, time = self.noise(), self.generator.sequence_length

        def train_generator() -> Logs:
            z, tokens = sample(self.networks, data, noise, "policy")  # (batch, time)
            uniforms = noise.uniform("roll-outs", tokens, self.rollouts, time, time)
            rollouts = Rollouts(self.rollout_policy.prepared(), z, tokens)
            return self.reinforce(z, tokens, rollouts.values(uniforms, self.reward))

        logs = self.every(self.round_steps, train_generator, self.generator_logs)
        return logs | _discriminator_step(self, data, noise)

    def steps_taken(self) -> Tensor:
        return ops.cast(self.optimizer_of("discriminator").iterations, "int32")

    def test_step(self, data: Batch) -> Logs:
        """Its "loss" is the generator's negative log-likelihood of the real sentences."""
        z = ops.zeros((ops.shape(data["tokens"])[0], self.generator.latent_size))
        losses = self.generator.prepared().negative_log_likelihood(z, data["tokens"])
        return {"loss": ops.mean(ops.sum(losses, axis=1))}

    def reward(self, tokens: Tensor) -> Tensor:
        """(rows,): what each whole sentence is worth."""
        ends_in_time = ops.any(ops.equal(tokens[:, self.shortest :], END), axis=1)
        return ops.where(ends_in_time, self.discriminator(tokens), 0.0)


class DiscriminatorPretraining(Objective):
    """SeqGAN's discriminator learns real sentences from samples. It takes `SeqGAN`'s arguments."""

    def __init__(
        self,
        generator: Decoder,
        discriminator: HighwayDiscriminator,
        dropout: float = 0.25,
        l2: float = 0.0,
        name: str = "discriminator",
        **options: Any,
    ) -> None:
        players = {"discriminator": ["discriminator"]}
        super().__init__(_networks(generator, discriminator), players, name, **options)
        self.discriminator, self.dropout, self.l2 = discriminator, dropout, l2

    def train_step(self, data: Batch) -> Logs:
        logs = _discriminator_step(self, data, self.noise())
        return logs | {"loss": logs["discriminator_loss"]}


def _networks(generator: Decoder, discriminator: HighwayDiscriminator) -> Networks:
    prior = NoPrior(generator.latent_size)
    return {"prior": prior, "generator": generator, "discriminator": discriminator}


def _discriminator_step(
    model: SeqGAN | DiscriminatorPretraining, batch: Batch, noise: Noise
) -> Logs:
    both = ops.concatenate([batch["tokens"], sample(model.networks, batch, noise, "fake")[1]])

    def loss() -> tuple[Tensor, Logs]:
        hidden = noise.dropout("highway", model.discriminator.hidden(both), model.dropout)
        real, fake = ops.split(model.discriminator.logit(hidden)[:, 0], 2)
        # The authors' term, for their two logits and their mean over both classes, comes to this.
        size = sum(ops.sum(ops.square(weight)) for weight in model.discriminator.logit.weights)
        value = binary_cross_entropy(real, fake) + model.l2 / 2 * size
        right = accuracy(ops.sigmoid(real), ops.sigmoid(fake))
        return value, {"discriminator_loss": value, "accuracy": right}

    return model.apply_gradients("discriminator", loss)
