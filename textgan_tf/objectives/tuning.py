"""Fine-tuning for a reward that Python computes: by policy gradient, or by moving latent codes.

A step runs eagerly, around two compiled halves. So the reward is called outside any graph, on the
caller's thread, and may itself use Keras.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.config.recipe import Networks
from textgan_tf.data import PAD
from textgan_tf.data.batches import Batch
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.decoding.rollouts import Rollouts
from textgan_tf.decoding.sampling import best_word, write
from textgan_tf.networks import Critic, Decoder, SteeredPrior
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.policy_gradient import PolicyGradient, sample


class Rewarded(Objective):
    """An objective that hands its sentences to a function. Call `aim_at` before `fit`."""

    calls_python = True

    def aim_at(self, reward: Callable[[list[str]], Any], vocabulary: Vocabulary) -> None:
        """`reward` gives a number for each of a list of sentences."""
        self._reward, self._decode = reward, vocabulary.decode

    def compile(self, *args: Any, **options: Any) -> None:
        super().compile(*args, **options)
        self._compiled_parts: dict[str, Callable[..., Tree]] = {}

    def assess(self, samples: list[str]) -> dict[str, float]:
        return {"reward": float(np.mean(self._reward(samples)))}

    def rewards(self, tokens: np.ndarray) -> np.ndarray:
        """(..., time) token ids to (...) rewards. Each distinct sentence is scored once."""
        rows = np.ascontiguousarray(tokens).reshape(-1, tokens.shape[-1])
        keys = rows.view(f"V{rows[0].nbytes}")[:, 0]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        rewards = np.asarray(self._reward(self._decode(rows[firsts])), np.float32)
        return rewards[places].reshape(tokens.shape[:-1])

    def run_compiled(self, method: Callable[..., Tree], *arrays: Tree) -> Tree:
        if method.__name__ not in self._compiled_parts:
            variables = self.variables + self.optimizer.variables
            self._compiled_parts[method.__name__] = backend.compiled(method, variables)
        return self._compiled_parts[method.__name__](*tree.map_structure(np.asarray, arrays))


class RewardPolicy(Rewarded, PolicyGradient):
    """Maximises reward - `kl_weight` x KL(the generator || the one that it began as).

    Args:
        networks: A "generator", with its "prior" or, for pairs, its "reader".
        kl_weight: What a nat of KL costs.
        **options: See `PolicyGradient` and `Objective`.
    """

    known_only = True  # the reward is of the text that users get

    def __init__(self, networks: Networks, kl_weight: float = 0.1, **options: Any) -> None:
        super().__init__(networks, **options)
        self.reference, self.kl_weight = self.generator.frozen_copy("reference"), kl_weight

    def train_step(self, data: Batch) -> Logs:
        z, tokens = self.run_compiled(self._sample, data)
        numbers = np.arange(self.rollouts, dtype=np.int32)
        sentences = [self.run_compiled(self._roll_out, z, tokens, number) for number in numbers]
        values = self.rewards(np.stack(sentences)).mean(axis=0) * (tokens != PAD)  # (batch, time)
        return self.run_compiled(self._learn, z, tokens, values)

    def costs(self, z: Tensor, tokens: Tensor) -> Tensor:
        """(batch, time): the log-ratio to the reference of each word and those after it."""
        theirs, ours = (
            generator.prepared(self.known_only).negative_log_likelihood(z, tokens)
            for generator in (self.reference, self.generator)
        )
        return ops.matmul(theirs - ours, ops.tri(tokens.shape[1]))

    def _sample(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return sample(self.networks, batch, self.noise(), "policy", self.known_only)

    def _roll_out(self, z: Tensor, tokens: Tensor, number: Tensor) -> Tensor:
        time = tokens.shape[1]
        uniforms = self.noise().uniform("roll-outs", tokens, self.rollouts, time, time)
        rollouts = Rollouts(self.rollout_policy.prepared(self.known_only), z, tokens)
        return rollouts.sentences(ops.take(uniforms, number, axis=1))

    def _learn(self, z: Tensor, tokens: Tensor, values: Tensor) -> Logs:
        costs = self.costs(z, tokens)
        return self.reinforce(z, tokens, values, self.kl_weight * costs) | {
            "kl": ops.mean(costs[:, 0])
        }


class Steering(Rewarded):
    """The critic learns the reward of codes, moved and not; the actor then moves them uphill.

    Args:
        prior: The "actor".
        critic: Predicts the reward, which lies from 0 to 1.
        generator: Stays as it is.
        distance_weight: Of half the squared distance that a code moves.
        **options: See `Objective`.
    """

    def __init__(
        self,
        prior: SteeredPrior,
        critic: Critic,
        generator: Decoder,
        distance_weight: float = 0.05,
        name: str = "steering",
        **options: Any,
    ) -> None:
        networks = {"prior": prior, "generator": generator, "critic": critic}
        super().__init__(networks, {"actor": ["prior"], "critic": ["critic"]}, name, **options)
        self.prior, self.critic, self.generator = prior, critic, generator
        self.distance_weight = distance_weight

    def train_step(self, data: Batch) -> Logs:
        tried, tokens = self.run_compiled(self._try_codes, data["tokens"])
        return self.run_compiled(self.learn, tried, self.rewards(tokens))

    def _try_codes(self, like: Tensor) -> tuple[Tensor, Tensor]:
        drawn = self.prior.base(self.noise().uniform("prior", like, self.prior.noise_size))
        tried = ops.concatenate([drawn, self.prior.move(drawn)])
        no_noise = ops.zeros((ops.shape(tried)[0], self.generator.sequence_length))
        return tried, write(self.generator.prepared(known_only=True), tried, no_noise, best_word)

    def learn(self, tried: Tensor, rewards: Tensor) -> Logs:
        """A step of each player, from codes that were drawn, then the same codes moved."""
        drawn = ops.split(tried, 2)[0]

        def critic_loss() -> tuple[Tensor, Logs]:
            logits = self.critic(tried)
            value = ops.mean(ops.softplus(logits) - rewards * logits)
            return value, {"critic_loss": value}

        def actor_loss() -> tuple[Tensor, Logs]:
            moved = self.prior.move(drawn)
            distance = ops.mean(ops.sum(ops.square(moved - drawn), axis=1))
            value = (
                ops.mean(ops.softplus(-self.critic(moved))) + self.distance_weight * distance / 2
            )
            return value, {"loss": value, "squared_distance": distance}

        logs = self.apply_gradients("critic", critic_loss) | self.apply_gradients(
            "actor", actor_loss
        )
        return logs | {"reward": ops.mean(ops.split(rewards, 2)[1])}
