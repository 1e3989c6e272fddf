"""TextGAN (Zhang et al. 2017). Its four forms differ only in what the generator matches."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.settings import (
    AUTOENCODER_PRESETS,
    UNLIMITED,
    CodeConfig,
    GameConfig,
    NoisyCodeConfig,
    SwapConfig,
    WarmupConfig,
)

from . import ae

WARMUP_EPOCHS, SWAP_EPOCHS = 2, 2


def code_size_for(vocabulary: Vocabulary) -> int:
    """Too small a code leaves argmax to repeat safe phrases; too large a one gives word salad."""
    per_token = 1 if vocabulary.tokens == "char" else 3
    return min(max(round(per_token * vocabulary.mean_length), 8), 128)


def noisy_autoencoder(
    config: NoisyCodeConfig, vocabulary: Vocabulary, make_prior: Callable[..., Any]
) -> Networks:
    from textgan_tf.networks.encoders import CodeEncoder, sentence_encoder
    from textgan_tf.networks.generator import Generator

    size = config.code_size or code_size_for(vocabulary)
    features = sentence_encoder(config, vocabulary, config.encoder, config.filters)
    prior = make_prior(config, vocabulary, size)
    return {
        "encoder": CodeEncoder(config, features, size),
        "prior": prior,
        "generator": Generator(config, vocabulary, prior.code_size),
    }


def networks(config: GameConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.discriminator import Compressor, Discriminator
    from textgan_tf.networks.priors import MixturePrior

    if config.start == "paper":
        built = ae.networks(config, vocabulary)
    else:
        built = noisy_autoencoder(
            config, vocabulary, partial(MixturePrior, parts=config.prior_parts)
        )
    built["discriminator"] = discriminator = Discriminator(
        config,
        vocabulary,
        config.filters,
        built["prior"].code_size,
        config.head_size,
        config.batch_norm,
    )
    if config.compressed_size:
        built["compressor"] = Compressor(config, discriminator.size, config.compressed_size)
    return built


def stages(config: GameConfig) -> list[Stage]:
    from textgan_tf.objectives.game import Game
    from textgan_tf.objectives.likelihood import Autoencoder, NoisyAutoencoder
    from textgan_tf.objectives.matchers import MATCHERS
    from textgan_tf.objectives.swap import Swap

    if config.matching not in MATCHERS:
        raise UserError(f"--matching must be one of {', '.join(MATCHERS)}, not {config.matching!r}")
    autoencoder = Autoencoder if config.start == "paper" else NoisyAutoencoder
    warm_up = partial(Game, config, matcher=MATCHERS["mean"], warm_up=True)
    game = partial(Game, config, matcher=MATCHERS[config.matching])
    rates = {"generator": config.generator_rate, "discriminator": config.discriminator_rate}
    return [
        # It writes best at the end of its schedule, even where its validation loss has risen.
        replace(config.teacher_forcing("autoencoder", autoencoder, CodeConfig), judge="last"),
        Stage(
            "swap",
            partial(Swap, config),
            config.swap_steps,
            config.swap_rate,
            SWAP_EPOCHS,
            reads=SwapConfig,
        ),
        Stage(
            "warmup",
            warm_up,
            config.warmup_steps,
            rates,
            WARMUP_EPOCHS,
            judge="samples",
            reads=WarmupConfig,
        ),
        Stage(
            "game",
            game,
            config.game_steps,
            rates,
            config.game_epochs,
            config.game_decay,
            judge="samples",
        ),
    ]


PRESETS = overlay(
    AUTOENCODER_PRESETS,
    tiny={"code_size": 8, "head_size": 16, "swap_steps": 10, "warmup_steps": 5, "game_steps": 20},
    standard={"prior_parts": 32, "swap_steps": 300, "game_steps": 400},
    large={"prior_parts": 64, "swap_steps": 5000, "game_steps": 3000},
    paper={
        "start": "paper",
        "file_labels": False,
        "swap_steps": UNLIMITED,
        "swap_rate": 2e-4,
        "warmup_steps": UNLIMITED,
        "game_steps": UNLIMITED,
        "generator_rate": 5e-5,
        "discriminator_rate": 5e-5,
        "sharpness": 10_000.0,
        "straight_through": 0,
        "likelihood_weight": 0.0,
        "known_only": False,
        "game_decay": False,
        "habit_weight": 0.0,
        "bandwidth": 20.0,
    },
)

for name, summary, defaults in (
    ("textgan_mm", "mean matching", {"matching": "mean"}),
    ("textgan_cm", "covariance matching", {"matching": "covariance"}),
    ("textgan_mmd", "maximum mean discrepancy", {}),
    ("textgan_mmd_l", "MMD on compressed features", {"compressed_size": 200}),
):
    register(Recipe(name, f"TextGAN: {summary}", GameConfig, networks, stages, PRESETS, defaults))
