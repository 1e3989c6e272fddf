"""The autoencoder that the tuned TextGANs and `cluster_ae` start from: a small code, with noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Stage
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import AutoencoderConfig, LabelledConfig

from . import ae


@dataclass(frozen=True, kw_only=True)
class NoisyCodeConfig(AutoencoderConfig):
    """The latent code (textgan_*, cluster_ae)."""

    encoder: Literal["rnn", "cnn"] = option("cnn", "what reads the sentence")
    code_size: int | None = option(
        None, "dimensions of the latent code z; unset, 3 for each word of a mean sentence", 1
    )
    code_noise: float = option(0.55, "deviation of the noise added to codes in pre-training")
    prior_noise: float = option(0.2, "deviation of the noise that the fitted prior allows for")


@dataclass(frozen=True, kw_only=True)
class CodeConfig(NoisyCodeConfig, LabelledConfig):
    """TextGAN's prior."""

    start: Literal["fitted", "paper"] = option(
        "fitted", "a small noisy code with a fitted prior, or the paper's features with U(-1, 1)"
    )
    prior_parts: int = option(16, "Gaussians in the fitted prior", 1)


def code_size_for(config: NoisyCodeConfig, vocabulary: Vocabulary) -> int:
    """Too small a code leaves argmax to repeat safe phrases; too large a one gives word salad."""
    per_token = 1 if config.tokens == "char" else 3
    return config.code_size or min(max(round(per_token * vocabulary.mean_length), 8), 128)


def noisy_autoencoder(
    config: NoisyCodeConfig, vocabulary: Vocabulary, make_prior: Callable[..., Any]
) -> Networks:
    from textgan_tf.networks import SphericalEncoder
    from textgan_tf.networks.builders import make_decoder, make_features, prior_options

    size = code_size_for(config, vocabulary)
    encoder = make_features(
        config, vocabulary, config.encoder, size if config.pretrained else config.filters
    )
    if not config.pretrained:  # whose frozen features are the code
        encoder = SphericalEncoder(encoder, size, **config.network_options)
    prior = make_prior(size, **prior_options(config, vocabulary))
    return {
        "encoder": encoder,
        "prior": prior,
        "generator": make_decoder(config, vocabulary, prior.latent_size),
    }


def autoencoder_stage(config: NoisyCodeConfig, reads: type[NoisyCodeConfig]) -> Stage:
    noise: dict[str, Any] = {"latent_noise": config.code_noise, "prior_noise": config.prior_noise}
    # It writes best at the end of its schedule, even where its validation loss has risen.
    return config.teacher_forcing(
        "autoencoder", partial(ae.autoencoder, config, **noise), reads, judge="last"
    )
