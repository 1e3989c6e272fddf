"""REINFORCE with Monte Carlo roll-outs, for any reward."""

from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data import PAD
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.sampling import write
from textgan_tf.losses.policy import advantages, policy_loss
from textgan_tf.networks.sentences import lengths_of
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.noise import Noise


def sample(
    networks: Networks, batch: Batch, noise: Noise, purpose: str, known_only: bool = False
) -> tuple[Tensor, Tensor]:
    """z and (batch, time) tokens: a sampled sentence for each row of the batch."""
    generator, like = networks["generator"], batch["tokens"]
    if "reader" in networks:
        z = networks["reader"](batch["inputs"])
    else:
        z = networks["prior"](noise.uniform(f"{purpose} prior", like, networks["prior"].noise_size))
    uniforms = noise.uniform(f"{purpose} words", like, generator.sequence_length)
    return z, write(generator.prepared(known_only), z, uniforms)


class PolicyGradient(Objective):
    """The generator's step. A subclass finds what each word of its samples is worth.

    Args:
        networks, players: See `Objective`.
        rollouts: From each prefix.
        rollout_lag: The share of its old weights that the roll-out policy keeps at each step.
        **options: See `Objective`.
    """

    known_only = False  # whether the generator is kept from writing the unknown token
    temperature = 1.0

    def __init__(
        self,
        networks: Networks,
        players: tuple[str, ...] = ("generator",),
        rollouts: int = 4,
        rollout_lag: float = 0.8,
        name: str = "policy",
        **options: Any,
    ) -> None:
        super().__init__(networks, {player: [player] for player in players}, name, **options)
        self.generator, self.rollouts, self.rollout_lag = (
            networks["generator"],
            rollouts,
            rollout_lag,
        )
        self.rollout_policy = self.generator.frozen_copy("rollout_policy")

    def reinforce(self, z: Tensor, tokens: Tensor, values: Tensor, costs: Tensor = 0.0) -> Logs:
        """Make words likelier by their (batch, time) `values` less their `costs`."""
        gains = advantages(values - costs, ops.cast(ops.not_equal(tokens, PAD), "float32"))
        rewards = ops.take_along_axis(values, lengths_of(tokens)[:, None] - 1, axis=1)

        def loss() -> tuple[Tensor, Logs]:
            generator = self.generator.prepared(self.known_only)
            value = policy_loss(generator.negative_log_likelihood(z, tokens), gains)
            return value, {"loss": value, "reward": ops.mean(rewards)}

        logs = self.apply_gradients("generator", loss)
        for old, new in zip(self.rollout_policy.weights, self.generator.weights, strict=True):
            old.assign(new + self.rollout_lag * (old - new))
        return logs
