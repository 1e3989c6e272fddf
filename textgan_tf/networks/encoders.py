"""Encoders: a feature extractor, and a layer that narrows its features to a latent code."""

from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.networks.base import Network
from textgan_tf.networks.features import FeatureExtractor
from textgan_tf.networks.sentences import Sentences


class SphericalEncoder(Network):
    """Gives (batch, size) codes of constant length, so that they cannot outgrow added noise.

    Args:
        features: What reads the sentence.
        size: Of the latent code. Its mean square is 1.
        **options: See `Network`.
    """

    def __init__(
        self, features: FeatureExtractor, size: int, name: str = "code_encoder", **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.features, self.size = features, size
        self.head = self.dense("head", features.size, size)

    def call(self, sentences: Sentences) -> Tensor:
        z = self.head(self.features(sentences))
        return z * ops.rsqrt(ops.mean(ops.square(z), axis=1, keepdims=True) + 1e-6)


class GaussianEncoder(Network):
    """A VAE's encoder. Calling it gives the (batch, size) mean of the posterior.

    Args:
        features: What reads the sentence.
        size: Of the latent code.
        **options: See `Network`.
    """

    def __init__(
        self, features: FeatureExtractor, size: int, name: str = "gaussian_encoder", **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.features, self.size = features, size
        self.head = self.dense("head", features.size, 2 * size)

    def call(self, sentences: Sentences) -> Tensor:
        return self.posterior(sentences)[0]

    def posterior(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        """The mean and the log-variance, each (batch, size)."""
        mean, log_variance = ops.split(self.head(self.features(sentences)), 2, axis=1)
        return mean, log_variance
