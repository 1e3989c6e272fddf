"""The paper's baseline: a CNN-LSTM autoencoder, sampled from U(-1, 1)."""

from functools import partial
from typing import Any

from textgan_tf.config.recipe import Networks, Recipe, Stage, at_every_preset, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    AUTOENCODER_PRESETS,
    AutoencoderConfig,
)


def networks(config: AutoencoderConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import UniformPrior
    from textgan_tf.networks.builders import make_decoder, make_features, prior_options

    encoder = make_features(config, vocabulary, "cnn", config.filters)
    prior = UniformPrior(encoder.size, **prior_options(config, vocabulary))
    generator = make_decoder(config, vocabulary, prior.latent_size)
    return {"encoder": encoder, "prior": prior, "generator": generator}


def autoencoder(config: AutoencoderConfig, networks: Networks, **options: Any) -> Any:
    from textgan_tf.objectives import Autoencoder

    options |= {name: networks[name] for name in ("encoder", "generator", "prior")}
    return Autoencoder(**config.teacher_forcing_options, **options)


def stages(config: AutoencoderConfig) -> list[Stage]:
    return [config.teacher_forcing("autoencoder", partial(autoencoder, config), AutoencoderConfig)]


PAPER_METHOD = overlay(at_every_preset(dropout=0.0), standard={"train_steps": 5000})

register(
    Recipe(
        "ae",
        "CNN-LSTM autoencoder, the paper's plain baseline",
        AutoencoderConfig,
        networks,
        stages,
        AUTOENCODER_PRESETS,
        defaults={"coverage": False},
        paper_method=PAPER_METHOD,
    )
)
