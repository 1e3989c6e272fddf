"""The network that names a sentence's labels."""

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.encoders import sentence_encoder
from textgan_tf.networks.parts import Network, lengths_of, look_up
from textgan_tf.settings import ClassifierConfig


class Classifier(Network):
    """An encoder's features, then a softmax for each attribute."""

    def __init__(self, config: ClassifierConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, "classifier")
        self.labels = vocabulary.labels
        self.features = sentence_encoder(
            config, vocabulary, config.encoder, config.filters, "classifier_features"
        )
        self.head = self.affine("head", self.features.size, self.labels.width)

    def call(self, tokens: Tensor) -> Tensor:
        """Probabilities, laid out as one-hot labels are."""
        vectors = look_up(self.features.table, tokens)
        return ops.exp(self.log_chances(vectors, lengths_of(tokens)))

    def log_chances(self, vectors: Tensor, lengths: Tensor, dropout: Tensor = 1.0) -> Tensor:
        logits = self.head(self.features.read(vectors, lengths) * dropout)
        return ops.concatenate([ops.log_softmax(logits[:, at]) for at in self.labels.places], 1)

    def fill_in(self, labels: Tensor, chances: Tensor) -> Tensor:
        """One-hot `labels`, with `chances` for the attributes that they lack."""
        return ops.where(ops.matmul(labels, self.labels.same_attribute) > 0, labels, chances)
