"""TextGAN's stages on a pretrained generator, which samples its words."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from textgan_tf.config import Config, option
from textgan_tf.config.options import checked
from textgan_tf.config.recipe import Networks, Stage, at_every_preset, overlay
from textgan_tf.settings import FINE_TUNING_PRESETS

from .noisy_code import CodeConfig, autoencoder_stage

if TYPE_CHECKING:
    from .textgan import GameConfig


@dataclass(frozen=True, kw_only=True)
class SampledGameConfig(Config):
    """TextGAN's game, with a pretrained generator."""

    feature_depth: float = option(2 / 3, "the share of G's layers that give the features", 0, 1)
    real_sentences: int = option(4096, "how many real sentences are matched", 2)
    discount: float = option(0.7, "the share of the next word's return a word earns", 0, 1)
    kl_weight: float = option(4.0, "the weight of G's divergence from its start")
    start_temperature: float = option(0.85, "the game begins by cooling G to this", 0.1)


def sampled_textgan(config: "GameConfig", networks: Networks) -> Any:
    """The objective of a pretrained generator's game."""
    from textgan_tf.networks import TransformerFeatures
    from textgan_tf.objectives import SampledTextGAN
    from textgan_tf.objectives.matchers import matcher_named

    generator = networks["generator"]
    shape = generator.transformer.shape
    layers = max(round(config.feature_depth * shape.layers), 1)
    size = min(config.matched_size(shape.width), shape.width)
    return SampledTextGAN(
        generator,
        TransformerFeatures.copied_from(generator, layers, size),
        networks["prior"],
        matcher_named(config.matching, size, 1, bandwidth=config.bandwidth, ridge=config.ridge),
        networks["encoder"],
        real_sentences=config.real_sentences,
        window=config.window,
        discount=config.discount,
        kl_weight=config.kl_weight,
        start_temperature=config.start_temperature,
        frequency_rounds=config.frequency_rounds,
        likelihood_weight=config.likelihood_weight,
        latent_noise=config.code_noise,
        **config.objective_options,
    )


def stages(config: "GameConfig") -> list[Stage]:
    from textgan_tf.objectives.matchers import MATCHERS

    def look_at(objective: Any, corpus: Any) -> None:
        objective.look_at(corpus.train)

    checked("matching", config.matching, str, list(MATCHERS))
    checked("start", config.start, str, ["fitted"])
    limits = (config.game_steps, config.generator_rate, config.game_epochs, config.game_decay)
    game = Stage("game", partial(sampled_textgan, config), *limits, "samples", prepare=look_at)
    return [autoencoder_stage(config, CodeConfig), game]


# The words are sampled, so the prior allows for all the noise that the generator was trained with.
_SAMPLED = {"prior_noise": 0.55, "generator_rate": 8e-6, "likelihood_weight": 0.0, "window": 24}
PRESETS = overlay(
    overlay(FINE_TUNING_PRESETS, **at_every_preset(**_SAMPLED, frequency_rounds=10)),
    tiny={"game_steps": 4, "real_sentences": 128, "window": 4, "frequency_rounds": 1},
    quick={"game_steps": 30, "real_sentences": 2048, "start_temperature": 0.75},
    standard={"game_steps": 100, "real_sentences": 7168},
    large={"game_steps": 2000, "real_sentences": 16384},
)
