"""The networks that tell real sentences from generated ones."""

from typing import Any

import keras
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.networks.base import Network
from textgan_tf.networks.features import FeatureExtractor
from textgan_tf.networks.sentences import Sentences


class Discriminator(Network):
    """TextGAN's: features, a real/fake head, and a head that reconstructs the latent code.

    Calling it gives the (batch,) probability that each sentence is real.

    Args:
        features: What reads the sentence; in the paper, a `SentenceCNN`.
        latent_size: Of the generator's latent code.
        head_size: The hidden units of the real/fake head.
        batch_norm: Whether to normalise the features before their activation.
        latent_activation: Of the head that reconstructs the code. The paper's "tanh" suits only
            codes from U(-1, 1).
        **options: See `Network`.
    """

    def __init__(
        self,
        features: FeatureExtractor,
        latent_size: int,
        head_size: int = 200,
        batch_norm: bool = False,
        latent_activation: str | None = None,
        name: str = "discriminator",
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        self.features, self.size = features, features.size
        size, self.norm = features.size, None
        self.class_hidden = self.dense("class_hidden", size, head_size, activation="sigmoid")
        self.class_output = self.dense("class_output", head_size, 2, activation="softmax")
        self.latent_hidden = self.dense("latent_hidden", size, size, activation="sigmoid")
        self.latent_output = self.dense(
            "latent_output", size, latent_size, activation=latent_activation
        )
        if batch_norm:
            norm = keras.layers.BatchNormalization(momentum=0.9, dtype="float32", name="norm")
            self.norm = self.initialized(norm, (None, size))

    def call(self, sentences: Sentences, training: bool = False) -> Tensor:
        (pooled,) = self.pool(sentences, training=training)
        return self.classify(pooled)

    def pool(self, *batches: Sentences, training: bool = False) -> list[Tensor]:
        """Each batch's (batch, size) features before their activation, normalised together."""
        pooled = [self.features.pool(sentences) for sentences in batches]
        if self.norm is None:
            return pooled
        return ops.split(self.norm(ops.concatenate(pooled), training=training), len(pooled))

    def classify(self, pooled: Tensor) -> Tensor:
        """(batch,): the probability that the sentence is real."""
        return self.class_output(self.class_hidden(self.features.activate(pooled)))[:, 1]

    def reconstruct(self, pooled: Tensor) -> Tensor:
        """(batch, latent_size): a guess at the code that the sentence was generated from."""
        return self.latent_output(self.latent_hidden(self.features.activate(pooled)))


class Compressor(Network):
    """MMD-L's map from the discriminator's (batch, features) to (batch, size).

    Args:
        features, size: Its widths, in and out.
        hidden_size: Of the layer between; as wide as the features unless given. 0 leaves it out.
        **options: See `Network`.
    """

    def __init__(
        self,
        features: int,
        size: int,
        hidden_size: int | None = None,
        name: str = "compressor",
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        width, self.size = features if hidden_size is None else hidden_size, size
        self.hidden = self.dense("hidden", features, width, activation="tanh") if width else None
        self.narrow = self.dense("narrow", width or features, size, activation="tanh")

    def call(self, features: Tensor) -> Tensor:
        return self.narrow(features if self.hidden is None else self.hidden(features))


class HighwayDiscriminator(Network):
    """SeqGAN's: pooled features, ReLU and a highway layer.

    Calling it gives the (batch,) probability that each sentence is real.

    Args:
        features: What reads the sentence; in the paper, a `SentenceCNN` with many window widths.
        **options: See `Network`.
    """

    def __init__(
        self, features: FeatureExtractor, name: str = "discriminator", **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.features, self.size = features, features.size
        self.highway = self.dense("highway", self.size, 2 * self.size, dtype=self.mixed_policy)
        self.logit = self.dense("logit", self.size, 1)

    def call(self, sentences: Sentences) -> Tensor:
        return ops.sigmoid(self.logit(self.hidden(sentences))[:, 0])

    def hidden(self, sentences: Sentences) -> Tensor:
        """(batch, size): the highway layer's output, which `logit` reads."""
        features = ops.relu(self.features.pool(sentences))
        gate, change = ops.split(ops.cast(self.highway(features), "float32"), 2, axis=1)
        return features + ops.sigmoid(gate) * (ops.relu(change) - features)
