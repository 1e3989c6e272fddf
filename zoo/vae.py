"""The sentence VAE of Bowman et al. (2016)."""

from dataclasses import dataclass
from typing import Any, Literal

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, at_every_preset, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    AUTOENCODER_PRESETS,
    AutoencoderConfig,
)

from . import lm


@dataclass(frozen=True, kw_only=True)
class VariationalConfig(AutoencoderConfig):
    """The VAEs."""

    encoder: Literal["rnn", "cnn"] = option("cnn", "what reads the sentence")
    code_size: int = option(48, "dimensions of the latent code z", 1)
    anneal_steps: int = option(1000, "steps over which the KL weight rises to 1", 1)
    free_bits: float = option(0.8, "nats of information in each dimension that cost nothing")

    @property
    def vae_options(self) -> dict[str, Any]:
        own = {"anneal_steps": self.anneal_steps, "free_bits": self.free_bits}
        return self.teacher_forcing_options | own


def networks(config: VariationalConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import GaussianEncoder, GaussianPrior
    from textgan_tf.networks.builders import make_decoder, make_features, prior_options

    features = make_features(config, vocabulary, config.encoder, config.filters)
    prior = GaussianPrior(config.code_size, **prior_options(config, vocabulary))
    return {
        "encoder": GaussianEncoder(features, config.code_size, **config.network_options),
        "prior": prior,
        "generator": make_decoder(config, vocabulary, prior.latent_size),
    }


def stages(
    config: VariationalConfig, reads: type[VariationalConfig] = VariationalConfig
) -> list[Stage]:
    from textgan_tf.objectives import VAE

    def vae(networks: Networks) -> VAE:
        return VAE(
            networks["encoder"], networks["generator"], networks["prior"], **config.vae_options
        )

    return [config.teacher_forcing("vae", vae, reads)]


PRESETS = overlay(
    AUTOENCODER_PRESETS,
    quick={"train_steps": 2400},
    standard={"train_steps": 8000, "code_size": 64},
    large={"code_size": 64},
    tiny={"train_steps": 250, "code_size": 8, "anneal_steps": 30},
    paper={"code_size": 900, "anneal_steps": 50_000},
)
# The code is as wide as TextGAN's, and the KL's weight rises for about two thirds of the steps.
PAPER_METHOD = overlay(
    at_every_preset(encoder="rnn", free_bits=0.0, dropout=0.0, word_dropout=0.3),
    tiny={"anneal_steps": 160, "code_size": 48},
    quick={"anneal_steps": 1600, "code_size": 288},
    standard={"train_steps": 5000, "anneal_steps": 3200, "code_size": 288},
    large={"anneal_steps": 40_000, "code_size": 900},
)
PRETRAINED = overlay(lm.PRETRAINED, **at_every_preset(anneal_steps=100))

register(
    Recipe(
        "vae",
        "variational autoencoder (Bowman et al.)",
        VariationalConfig,
        networks,
        stages,
        PRESETS,
        paper_method=PAPER_METHOD,
        pretrained=PRETRAINED,
    )
)
