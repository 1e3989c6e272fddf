"""The networks: ordinary Keras models, built when they are constructed.

Importing this package registers them all, so that `keras.saving.load_model` finds them.
"""

from textgan_tf.networks.classifier import Classifier
from textgan_tf.networks.decoders import (
    AttentionDecoder,
    Decoder,
    LSTMDecoder,
    PretrainedDecoder,
    TransformerDecoder,
)
from textgan_tf.networks.discriminators import Compressor, Discriminator, HighwayDiscriminator
from textgan_tf.networks.encoders import GaussianEncoder, SphericalEncoder
from textgan_tf.networks.features import FeatureExtractor, SentenceCNN, SentenceRNN
from textgan_tf.networks.hierarchy import HierarchyPrior
from textgan_tf.networks.pretrained.features import BagOfWords, TransformerFeatures
from textgan_tf.networks.priors import GaussianPrior, MixturePrior, NoPrior, Prior, UniformPrior
from textgan_tf.networks.sequence_encoder import SequenceEncoder
from textgan_tf.networks.steering import Critic, SteeredPrior

__all__ = [
    "AttentionDecoder",
    "BagOfWords",
    "Classifier",
    "Compressor",
    "Critic",
    "Decoder",
    "Discriminator",
    "FeatureExtractor",
    "GaussianEncoder",
    "GaussianPrior",
    "HierarchyPrior",
    "HighwayDiscriminator",
    "LSTMDecoder",
    "MixturePrior",
    "NoPrior",
    "PretrainedDecoder",
    "Prior",
    "SentenceCNN",
    "SentenceRNN",
    "SequenceEncoder",
    "SphericalEncoder",
    "SteeredPrior",
    "TransformerDecoder",
    "TransformerFeatures",
    "UniformPrior",
]
