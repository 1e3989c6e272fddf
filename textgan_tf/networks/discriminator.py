"""The networks that tell real sentences from generated ones."""

from collections.abc import Sequence

import keras
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.config import Config
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.encoders import SentenceCNN
from textgan_tf.networks.parts import Network, lengths_of, look_up


class Discriminator(Network):
    """TextGAN's CNN, with a real/fake head and a head that reconstructs z."""

    def __init__(
        self,
        config: Config,
        vocabulary: Vocabulary,
        filters: int,
        code_size: int,
        head_size: int = 200,
        batch_norm: bool = False,
    ) -> None:
        super().__init__(config, "discriminator")
        self.features = SentenceCNN(config, vocabulary, filters, name="discriminator_cnn")
        self.size = size = self.features.size
        self.judge_hidden = self.affine("judge_hidden", size, head_size)
        self.judge_output = self.affine("judge_output", head_size, 2)
        self.code_hidden = self.affine("code_hidden", size, size)
        self.code_output = self.affine("code_output", size, code_size)
        self.norm = None
        if batch_norm:
            self.norm = keras.layers.BatchNormalization(momentum=0.9, dtype="float32", name="norm")
            self.norm.build((None, size))

    def call(self, tokens: Tensor, training: bool = False) -> Tensor:
        """The probability that each sentence is real."""
        return self.judge(ops.tanh(self.normalize(self.pool(tokens), training)))

    def pool(self, tokens: Tensor) -> Tensor:
        return self.features.pool(look_up(self.features.table, tokens), lengths_of(tokens))

    def normalize(self, pooled: Tensor, training: bool) -> Tensor:
        return pooled if self.norm is None else self.norm(pooled, training=training)

    def judge(self, features: Tensor) -> Tensor:
        return ops.softmax(self.judge_output(ops.sigmoid(self.judge_hidden(features))))[:, 1]

    def reconstruct(self, features: Tensor) -> Tensor:
        return ops.tanh(self.code_output(ops.sigmoid(self.code_hidden(features))))


class Compressor(Network):
    """MMD-L's map from the discriminator's features to fewer ones."""

    def __init__(self, config: Config, features: int, size: int) -> None:
        super().__init__(config, "compressor")
        self.size, self.narrow = size, self.affine("narrow", features, size)

    def call(self, features: Tensor) -> Tensor:
        return ops.tanh(self.narrow(features))


class HighwayDiscriminator(Network):
    """SeqGAN's CNN: many window widths, ReLU and a highway layer."""

    def __init__(
        self,
        config: Config,
        vocabulary: Vocabulary,
        filters: Sequence[int],
        windows: Sequence[int],
        embedding_size: int,
    ) -> None:
        super().__init__(config, "discriminator")
        self.features = SentenceCNN(
            config, vocabulary, filters, windows, embedding_size, name="discriminator_cnn"
        )
        self.size = size = self.features.size
        self.highway = self.affine("highway", size, 2 * size)
        self.verdict = self.affine("verdict", size, 1)

    def call(self, tokens: Tensor) -> Tensor:
        """The probability that each sentence is real."""
        return ops.sigmoid(self.logit(tokens))

    def logit(self, tokens: Tensor, dropout: Tensor = 1.0) -> Tensor:
        features = ops.relu(
            self.features.pool(look_up(self.features.table, tokens), lengths_of(tokens))
        )
        gate, change = ops.split(self.highway(features), 2, axis=1)
        features += ops.sigmoid(gate) * (ops.relu(change) - features)
        return self.verdict(features * dropout)[:, 0]
