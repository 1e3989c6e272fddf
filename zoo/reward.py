"""Fine-tunes any trained generator for any reward, with SeqGAN's roll-outs and a KL term."""

from dataclasses import dataclass

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    PolicyConfig,
    TuningConfig,
)


@dataclass(frozen=True, kw_only=True)
class RewardConfig(PolicyConfig, TuningConfig):
    """Fine-tuning by policy gradient (reward)."""

    kl_weight: float | None = option(
        None, "what a nat of KL from the base costs; unset, 0.1, or 0.03 if it has an encoder"
    )


def networks(config: RewardConfig, vocabulary: Vocabulary, base: Networks) -> Networks:
    return base


def stages(config: RewardConfig) -> list[Stage]:
    from textgan_tf.objectives import RewardPolicy

    def policy(networks: Networks) -> RewardPolicy:
        # A latent code all but fixes its sentence, so the same change costs more nats.
        usual = 0.03 if "encoder" in networks else 0.1
        kl_weight = usual if config.kl_weight is None else config.kl_weight
        return RewardPolicy(networks, kl_weight, **config.policy_options)

    return [
        Stage("policy", policy, config.policy_steps, config.policy_rate, decay=True, judge="last")
    ]


PRESETS = overlay(
    {},
    tiny={"policy_steps": 40, "policy_rate": 1e-2, "policy_batch_size": 32, "rollouts": 2},
    quick={"policy_steps": 200, "policy_rate": 1e-3, "rollouts": 2},
    standard={"policy_steps": 600, "policy_rate": 1e-3, "rollouts": 2},
    large={"policy_steps": 2000, "policy_rate": 3e-4, "policy_batch_size": 256},
    paper={"policy_steps": 2000, "policy_rate": 3e-4, "rollouts": 16},
)
_FEW_ROLLOUTS = {"policy_rate": 5e-5, "policy_batch_size": 16, "rollouts": 1}
PRETRAINED = overlay(
    {},
    tiny=_FEW_ROLLOUTS | {"policy_steps": 4},
    quick=_FEW_ROLLOUTS | {"policy_steps": 80},
    standard=_FEW_ROLLOUTS | {"policy_steps": 300},
    large={"policy_rate": 2e-5, "policy_batch_size": 64},
)

register(
    Recipe(
        "reward",
        "fine-tunes a --base run for your own reward, by policy gradient",
        RewardConfig,
        networks,
        stages,
        PRESETS,
        needs="base",
        pretrained=PRETRAINED,
    )
)
