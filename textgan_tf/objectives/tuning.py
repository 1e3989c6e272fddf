"""Fine-tuning for a reward that Python computes: by policy gradient, or by moving codes."""

from typing import Any

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch
from textgan_tf.data.corpus import Corpus
from textgan_tf.decoding.rule import Rule
from textgan_tf.decoding.sampling import write
from textgan_tf.errors import UserError
from textgan_tf.losses.likelihood import word_losses
from textgan_tf.objectives.base import Logs, Objective
from textgan_tf.objectives.policy import PolicyGradient
from textgan_tf.settings import RewardConfig, SteerConfig


class Rewarded(Objective):
    """An objective whose steps hand their sentences to the corpus's reward."""

    def prepare(self, corpus: Corpus) -> None:
        assert corpus.reward is not None
        self.score, self.decode = corpus.reward, corpus.vocabulary.decode

    def compile(self, optimizer: Any = "adam", jit_compile: Any = "auto", **options: Any) -> None:
        jit_compile = backend.can_compile_host_calls() if jit_compile == "auto" else jit_compile
        super().compile(optimizer, jit_compile, **options)

    def assess(self, samples: list[str]) -> dict[str, float]:
        return {"reward": float(self.score(samples).mean())}

    def reward(self, tokens: Tensor) -> Tensor:
        def score_rows(rows: np.ndarray) -> np.ndarray:
            distinct, places = np.unique(rows, axis=0, return_inverse=True)
            try:
                return self.score(self.decode(distinct))[places]
            except UserError as error:
                self.failure = error
                return np.full(len(rows), np.nan, np.float32)

        return backend.call_host(score_rows, tokens)


class RewardPolicy(Rewarded, PolicyGradient):
    """Maximises reward - kl_weight x KL(the generator || the one it began as)."""

    config: RewardConfig
    known_only = True  # the reward is of the text that users get

    def __init__(self, config: RewardConfig, networks: Networks) -> None:
        super().__init__(config, networks)
        self.reference = networks["generator"].twin()
        # A code all but fixes its sentence, so the same change costs more nats.
        usual = 0.03 if "encoder" in networks else 0.1
        self.kl_weight = usual if config.kl_weight is None else config.kl_weight

    def costs(self, codes: Tensor, tokens: Tensor) -> tuple[Tensor, Logs]:
        """A word pays for its own log-ratio, and for those of the words after it."""
        theirs, ours = (
            word_losses(generator.cell(self.known_only), codes, tokens)
            for generator in (self.reference, self.networks["generator"])
        )
        to_come = ops.matmul(theirs - ours, ops.tri(tokens.shape[1]))
        return self.kl_weight * to_come, {"kl": ops.mean(to_come[:, 0])}


class Steering(Rewarded):
    """The critic learns the reward of codes, moved and not; the actor then moves them uphill."""

    config: SteerConfig

    def __init__(self, config: SteerConfig, networks: Networks) -> None:
        super().__init__(config, networks, "steering", {"actor": ["prior"], "critic": ["critic"]})

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        return {"noise": self.networks["prior"].noise(rng, count)}

    def update(self, batch: Batch) -> Logs:
        prior, critic, generator = (self.networks[n] for n in ("prior", "critic", "generator"))
        drawn = prior.base(batch["noise"])
        tried = ops.concatenate([drawn, prior.move(drawn)])
        no_noise = ops.zeros((ops.shape(tried)[0], generator.width))
        rewards = self.reward(write(generator.cell(known_only=True), tried, Rule(), no_noise))

        def critic_loss() -> tuple[Tensor, Logs]:
            logits = critic(tried)
            value = ops.mean(ops.softplus(logits) - rewards * logits)
            return value, {"critic_loss": value}

        def actor_loss() -> tuple[Tensor, Logs]:
            moved = prior.move(drawn)
            distance = ops.mean(ops.sum(ops.square(moved - drawn), axis=1))
            value = ops.mean(ops.softplus(-critic(moved)))
            value += self.config.distance_weight * distance / 2
            return value, {"loss": value, "squared_distance": distance}

        logs = self.descend("critic", critic_loss) | self.descend("actor", actor_loss)
        return logs | {"reward": ops.mean(ops.split(rewards, 2)[1])}
