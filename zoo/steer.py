"""Steers a trained model by moving its codes, with its generator frozen (Engel et al. 2017)."""

from functools import partial

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.settings import SteerConfig


def networks(config: SteerConfig, vocabulary: Vocabulary, base: Networks) -> Networks:
    from textgan_tf.networks.steering import Critic, SteeredPrior

    if "encoder" not in base:
        raise UserError("this --base has no meaning space to steer; use --model reward")
    prior = SteeredPrior(config, vocabulary, base["prior"])
    return base | {"prior": prior, "critic": Critic(config, prior.code_size)}


def stages(config: SteerConfig) -> list[Stage]:
    from textgan_tf.objectives.tuning import Steering

    limits = (config.steer_steps, config.steer_rate)
    return [Stage("steering", partial(Steering, config), *limits, decay=True, judge="last")]


PRESETS = overlay(
    {},
    tiny={"steer_steps": 100, "steer_size": 32, "steer_rate": 2e-2},
    standard={"steer_steps": 1000},
    large={"steer_steps": 5000},
    paper={"steer_steps": 5000},
)

register(
    Recipe(
        "steer",
        "moves a --base run's codes towards a label or a property (Engel et al.)",
        SteerConfig,
        networks,
        stages,
        PRESETS,
        needs="base",
    )
)
