"""Steers a trained model by moving its codes, with its generator frozen (Engel et al. 2017)."""

from dataclasses import dataclass

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.settings import (
    TuningConfig,
)


@dataclass(frozen=True, kw_only=True)
class SteerConfig(TuningConfig):
    """Fine-tuning by moving latent codes (steer)."""

    steer_steps: int = option(400, "steps of the actor and the critic", 1)
    steer_rate: float = option(2e-3, "their learning rate")
    steer_size: int = option(256, "their hidden units", 1)
    distance_weight: float = option(0.05, "weight of half the squared distance that a code moves")

    @property
    def wants_probabilities(self) -> bool:
        return True


def networks(config: SteerConfig, vocabulary: Vocabulary, base: Networks) -> Networks:
    from textgan_tf.networks import Critic, SteeredPrior

    if "encoder" not in base:
        raise UserError("this --base has no latent space to steer; use --model reward")
    prior = SteeredPrior(base["prior"], config.steer_size, **config.network_options)
    critic = Critic(prior.latent_size, config.steer_size, **config.network_options)
    return base | {"prior": prior, "critic": critic}


def stages(config: SteerConfig) -> list[Stage]:
    from textgan_tf.objectives import Steering

    def steering(networks: Networks) -> Steering:
        parts = {name: networks[name] for name in ("prior", "critic", "generator")}
        return Steering(**parts, distance_weight=config.distance_weight, **config.objective_options)

    return [
        Stage("steering", steering, config.steer_steps, config.steer_rate, decay=True, judge="last")
    ]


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
        pretrained=overlay({}, quick={"steer_steps": 200}),
    )
)
