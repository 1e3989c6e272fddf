"""Fine-tunes any trained generator for any reward, with SeqGAN's roll-outs and a KL term."""

from functools import partial

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import RewardConfig


def networks(config: RewardConfig, vocabulary: Vocabulary, base: Networks) -> Networks:
    return base


def stages(config: RewardConfig) -> list[Stage]:
    from textgan_tf.objectives.tuning import RewardPolicy

    limits = (config.policy_steps, config.policy_rate)
    return [Stage("policy", partial(RewardPolicy, config), *limits, decay=True, judge="last")]


PRESETS = overlay(
    {},
    tiny={"policy_steps": 40, "policy_rate": 1e-2, "policy_batch_size": 32, "rollouts": 2},
    quick={"policy_steps": 200, "policy_rate": 1e-3, "rollouts": 2},
    standard={"policy_steps": 600, "policy_rate": 1e-3, "rollouts": 2},
    large={"policy_steps": 2000, "policy_rate": 3e-4, "policy_batch_size": 256},
    paper={"policy_steps": 2000, "policy_rate": 3e-4, "rollouts": 16},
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
    )
)
