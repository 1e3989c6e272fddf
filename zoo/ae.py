"""The paper's baseline: a CNN-LSTM autoencoder, sampled from U(-1, 1)."""

from textgan_tf.config.recipe import Networks, Recipe, Stage
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import AUTOENCODER_PRESETS, AutoencoderConfig


def networks(config: AutoencoderConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.encoders import SentenceCNN
    from textgan_tf.networks.generator import Generator
    from textgan_tf.networks.priors import UniformPrior

    encoder = SentenceCNN(config, vocabulary, config.filters)
    prior = UniformPrior(config, vocabulary, encoder.size)
    return {
        "encoder": encoder,
        "prior": prior,
        "generator": Generator(config, vocabulary, prior.code_size),
    }


def stages(config: AutoencoderConfig) -> list[Stage]:
    from textgan_tf.objectives.likelihood import Autoencoder

    return [config.teacher_forcing("autoencoder", Autoencoder, AutoencoderConfig)]


register(
    Recipe(
        "ae",
        "CNN-LSTM autoencoder, the paper's plain baseline",
        AutoencoderConfig,
        networks,
        stages,
        AUTOENCODER_PRESETS,
        defaults={"coverage": False},
    )
)
