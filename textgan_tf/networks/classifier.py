"""The network that names a sentence's labels."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.labels import LabelLayout
from textgan_tf.networks.base import Network
from textgan_tf.networks.features import FeatureExtractor
from textgan_tf.networks.sentences import Sentences


class Classifier(Network):
    """A softmax for each attribute. Calling it gives probabilities, laid out as one-hot labels.

    Args:
        features: What reads the sentence.
        label_sizes: How many values each attribute has.
        **options: See `Network`.
    """

    def __init__(
        self,
        features: FeatureExtractor,
        label_sizes: Sequence[int],
        name: str = "classifier",
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        self.features, self.labels = features, LabelLayout(label_sizes)
        self.head = self.dense("head", features.size, self.labels.width)

    def call(self, sentences: Sentences) -> Tensor:
        return ops.exp(self.log_probabilities(self.features(sentences)))

    def log_probabilities(self, features: Tensor) -> Tensor:
        """(batch, features) to (batch, the sum of `label_sizes`)."""
        logits = self.head(features)
        return ops.concatenate([ops.log_softmax(logits[:, at]) for at in self.labels.places], 1)
