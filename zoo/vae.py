"""The sentence VAE of Bowman et al. (2016)."""

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import AUTOENCODER_PRESETS, VariationalConfig


def networks(config: VariationalConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.encoders import GaussianEncoder, sentence_encoder
    from textgan_tf.networks.generator import Generator
    from textgan_tf.networks.priors import GaussianPrior

    features = sentence_encoder(config, vocabulary, config.encoder, config.filters)
    prior = GaussianPrior(config, vocabulary, config.code_size)
    return {
        "encoder": GaussianEncoder(config, features, config.code_size),
        "prior": prior,
        "generator": Generator(config, vocabulary, prior.code_size),
    }


def stages(config: VariationalConfig) -> list[Stage]:
    from textgan_tf.objectives.likelihood import VariationalAutoencoder

    return [config.teacher_forcing("vae", VariationalAutoencoder, VariationalConfig)]


PRESETS = overlay(
    AUTOENCODER_PRESETS,
    quick={"train_steps": 2400},
    standard={"train_steps": 8000, "code_size": 64},
    large={"code_size": 64},
    tiny={"train_steps": 250, "code_size": 8, "anneal_steps": 30},
    paper={
        "encoder": "rnn",
        "code_size": 900,
        "anneal_steps": 50_000,
        "free_bits": 0.0,
        "word_dropout": 0.3,
    },
)

register(
    Recipe(
        "vae",
        "variational autoencoder (Bowman et al.)",
        VariationalConfig,
        networks,
        stages,
        PRESETS,
    )
)
