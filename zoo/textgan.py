"""TextGAN (Zhang et al. 2017). Its four forms differ only in what the generator matches."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from textgan_tf.config import option
from textgan_tf.config.options import checked
from textgan_tf.config.recipe import Networks, Recipe, Stage, at_every_preset, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    AUTOENCODER_PRESETS,
    UNLIMITED,
)

from . import ae, textgan_pretrained
from .noisy_code import CodeConfig, autoencoder_stage, noisy_autoencoder

WARMUP_EPOCHS, SWAP_EPOCHS = 2, 2
COMPRESSED_SHARE = 200 / 900


# Each config adds what one more stage reads, so that runs can share the stages before it.
@dataclass(frozen=True, kw_only=True)
class SwapConfig(CodeConfig):
    """TextGAN's discriminator."""

    swap_steps: int = option(200, "most steps of D's pre-training on swapped words", 0)
    swap_rate: float = option(2e-3, "learning rate of D's pre-training")
    head_size: int = option(200, "hidden units of the real/fake head", 1)
    batch_norm: bool = option(False, "normalise D's features before the tanh")
    soft_labels: float = option(0.01, "D's probability stays this far from 0 and 1", 0, 0.49)


@dataclass(frozen=True, kw_only=True)
class WarmupConfig(SwapConfig):
    """TextGAN's players, in the warm-up and the game."""

    warmup_steps: int = option(0, "most steps of the mean-matching warm-up", 0)
    warmup_length: int = option(15, "generated sentences are cut here in the warm-up", 1)
    generator_rate: float = option(3e-4, "G's learning rate in the game")
    discriminator_rate: float = option(1e-3, "D's learning rate in the game")
    generator_steps: int = option(5, "K: generator steps to one of the discriminator", 1)
    sharpness: float = option(2.0, "L of the soft-argmax", 1e-6)
    straight_through: int = option(
        8, "write by argmax, and pass the gradient through this many best words; 0 is soft-argmax"
    )
    feedback_gradient: bool = option(
        True, "let soft-argmax's gradient pass through the words that are fed back, too"
    )
    known_only: bool = option(True, "play on sentences without unknown words")
    likelihood_weight: float = option(0.03, "weight of the autoencoder's loss in G's loss")
    habit_weight: float = option(4.0, "weight of matching how often sentences end and repeat")
    reconstruction_weight: float = option(0.01, "lambda_r of equation 2")
    matching_weight: float = option(0.001, "lambda_m of equation 2")


@dataclass(frozen=True, kw_only=True)
class GameConfig(textgan_pretrained.SampledGameConfig, WarmupConfig):
    """TextGAN's game."""

    game_steps: int = option(300, "most generator steps of the game", 0)
    game_decay: bool = option(True, "lower the game's learning rates along a cosine")
    game_epochs: float = option(50, "most epochs of the game")
    frequency_rounds: int = option(20, "rounds of fitting G's bias to the words' frequencies", 0)
    matching: str = option("mmd", "G's loss: mean, covariance, mmd, gan, none, or your own")
    compress: bool = option(False, "match compressed features, as textgan_mmd_l does")
    compressed_size: int | None = option(
        None, "match this many compressed features; unset, 2/9 of them, as in the paper"
    )
    compressor_hidden: int | None = option(
        None, "the compressor's hidden units; unset, as many as the features"
    )
    compressor_steps: int = option(50, "steps of the compressor's pre-training", 0)
    compressor_speed: float = option(0.05, "its learning rate, as a share of D's", 0, 1)
    bandwidth: float | None = option(
        None, "the middle one of the five kernels; unset, the running median distance", 1e-6
    )
    window: int = option(20, "batches that the moving statistics remember", 1)
    ridge: float = option(0.1, "added to the diagonal of the covariances", 1e-6)

    @property
    def compresses(self) -> bool:
        return self.compress if self.compressed_size is None else self.compressed_size > 0

    def matched_size(self, features: int) -> int:
        if not self.compresses:
            return features
        return self.compressed_size or round(COMPRESSED_SHARE * features)


def networks(config: GameConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import Compressor, Discriminator, MixturePrior
    from textgan_tf.networks.builders import make_features

    if config.start == "paper":
        built = ae.networks(config, vocabulary)
    else:
        built = noisy_autoencoder(
            config, vocabulary, partial(MixturePrior, components=config.prior_parts)
        )
    if config.pretrained:  # its game makes features of its own
        return built
    cnn = make_features(config, vocabulary, "cnn", config.filters, "discriminator_cnn")
    heads, options = (built["prior"].latent_size, config.head_size), config.network_options
    bounded = "tanh" if config.start == "paper" else None  # as the codes are
    built["discriminator"] = Discriminator(cnn, *heads, config.batch_norm, bounded, **options)
    if config.compresses:
        size = config.matched_size(cnn.size)
        built["compressor"] = Compressor(cnn.size, size, config.compressor_hidden, **options)
    return built


def textgan(config: GameConfig, stage: str, networks: Networks) -> Any:
    """The objective of the "warmup", "compressor" or "game" stage."""
    from textgan_tf.objectives import CompressorPretraining, StandardGAN, TextGAN
    from textgan_tf.objectives.matchers import matcher_named

    warm_up, is_standard = stage == "warmup", stage == "game" and config.matching == "gan"
    kind = (
        StandardGAN if is_standard else CompressorPretraining if stage == "compressor" else TextGAN
    )
    compressor = None if warm_up else networks.get("compressor")
    matcher = matcher_named(
        "mean" if warm_up or config.matching == "gan" else config.matching,
        networks["discriminator"].size if compressor is None else compressor.size,
        len(networks["prior"].one_hots),
        window=config.window,
        bandwidth=config.bandwidth,
        ridge=config.ridge,
    )
    return kind(
        networks["generator"],
        networks["discriminator"],
        compressor,
        prior=networks["prior"],
        encoder=networks["encoder"],
        matching=matcher,
        generator_steps=config.generator_steps,
        reconstruction_weight=config.reconstruction_weight,
        matching_weight=config.matching_weight,
        compressor_speed=config.compressor_speed,
        soft_labels=config.soft_labels,
        sharpness=config.sharpness,
        straight_through=config.straight_through,
        feedback_gradient=config.feedback_gradient,
        sequence_length=config.warmup_length if warm_up else None,
        known_only=config.known_only,
        habit_weight=config.habit_weight,
        likelihood_weight=config.likelihood_weight,
        latent_noise=config.code_noise,
        frequency_rounds=config.frequency_rounds if stage == "game" else 0,
        name=stage,
        **config.objective_options,
    )


def stages(config: GameConfig) -> list[Stage]:
    from textgan_tf.objectives import SwapPretraining
    from textgan_tf.objectives.matchers import MATCHERS

    def swap(networks: Networks) -> SwapPretraining:
        return SwapPretraining(
            networks["discriminator"], config.soft_labels, **config.objective_options
        )

    if config.pretrained:
        return textgan_pretrained.stages(config)
    checked("matching", config.matching, str, [*MATCHERS, "gan"])
    warm_up, compressor, game = (
        partial(textgan, config, stage) for stage in ("warmup", "compressor", "game")
    )
    rates = {"generator": config.generator_rate, "discriminator": config.discriminator_rate}
    warm_up_limits = (config.warmup_steps, rates, WARMUP_EPOCHS)
    game_limits = (config.game_steps, rates, config.game_epochs, config.game_decay)
    return [
        *(
            ae.stages(config)
            if config.start == "paper"
            else [autoencoder_stage(config, CodeConfig)]
        ),
        Stage("swap", swap, config.swap_steps, config.swap_rate, SWAP_EPOCHS, reads=SwapConfig),
        Stage("warmup", warm_up, *warm_up_limits, judge="samples", reads=WarmupConfig),
        *[Stage("compressor", compressor, config.compressor_steps, config.discriminator_rate)]
        * config.compresses,
        Stage("game", game, *game_limits, judge="samples"),
    ]


PRESETS = overlay(
    AUTOENCODER_PRESETS,
    tiny={"code_size": 8, "head_size": 16, "swap_steps": 10, "warmup_steps": 5, "game_steps": 20}
    | {"compressor_steps": 5, "frequency_rounds": 0},
    standard={"prior_parts": 32, "swap_steps": 300, "game_steps": 400},
    large={"prior_parts": 64, "swap_steps": 5000, "game_steps": 3000},
    paper={"swap_rate": 2e-4, "compressor_steps": 1000}
    | dict.fromkeys(("swap_steps", "warmup_steps", "game_steps"), UNLIMITED),
)


def _rates(rate: float) -> dict[str, Any]:
    return {"generator_rate": rate, "discriminator_rate": rate}


# The paper takes 200,000 steps. Its gradient is so noisy that a few thousand get nowhere.
_SHORT_GAME = _rates(5e-4) | {"sharpness": 10.0, "feedback_gradient": False, "game_decay": True}
PAPER_METHOD = overlay(
    overlay(
        at_every_preset(
            start="paper",
            file_labels=False,
            sharpness=10_000.0,
            straight_through=0,
            likelihood_weight=0.0,
            habit_weight=0.0,
            frequency_rounds=0,
            known_only=False,
            game_decay=False,
        ),
        **ae.PAPER_METHOD,
    ),
    tiny=_rates(1e-3),
    quick=_SHORT_GAME | {"warmup_steps": 200, "game_steps": 1000},
    standard=_SHORT_GAME | {"warmup_steps": 300, "game_steps": 2400},
    large=_rates(5e-5) | {"warmup_steps": 2000, "game_steps": 30_000},
    paper=_rates(5e-5),
)

# With the authors' ridge, a short game shrinks the sentences to a few words.
PAPER_COVARIANCE_METHOD = overlay(PAPER_METHOD, quick={"ridge": 2.0}, standard={"ridge": 2.0})

for name, summary, defaults in (
    ("textgan_mm", "TextGAN: mean matching", {"matching": "mean"}),
    ("textgan_cm", "TextGAN: covariance matching", {"matching": "covariance"}),
    ("textgan_mmd", "TextGAN: maximum mean discrepancy", {}),
    ("textgan_mmd_l", "TextGAN: MMD on compressed features", {"compress": True}),
    ("gan", "TextGAN's networks under the standard GAN loss, as a control", {"matching": "gan"}),
):
    parts = (GameConfig, networks, stages, PRESETS, defaults)
    pretrained = None if name == "gan" else textgan_pretrained.PRESETS
    paper_method = PAPER_COVARIANCE_METHOD if name == "textgan_cm" else PAPER_METHOD
    register(Recipe(name, summary, *parts, paper_method=paper_method, pretrained=pretrained))
