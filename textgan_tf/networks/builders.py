"""Networks from the settings that every model has, for recipes."""

from typing import Any

from textgan_tf.config import Config
from textgan_tf.config.options import checked
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.decoders import DECODERS, Decoder, LSTMDecoder
from textgan_tf.networks.features import SentenceCNN, SentenceRNN


def make_decoder(
    config: Config, vocabulary: Vocabulary, latent_size: int, kind: type[Decoder] | None = None
) -> Decoder:
    """The decoder that `--generator` names, or one of this `kind`."""
    kind = kind or DECODERS[checked("generator", config.generator, str, list(DECODERS))]
    options = config.network_options
    options |= {"embedding_size": config.embedding_size, "hidden_size": config.hidden_size}
    if issubclass(kind, LSTMDecoder):
        options["coverage"] = config.coverage
    return kind(len(vocabulary), vocabulary.sequence_length, latent_size, **options)


def make_features(
    config: Config, vocabulary: Vocabulary, kind: str, filters: int, name: str = "encoder"
) -> SentenceCNN | SentenceRNN:
    """A "cnn" with `filters` for each window, or an "rnn" twice that wide."""
    sizes, options = (len(vocabulary), config.embedding_size), config.network_options
    if kind == "rnn":
        return SentenceRNN(*sizes, 2 * filters, name=name, **options)
    return SentenceCNN(*sizes, filters, name=name, **options)


def prior_options(config: Config, vocabulary: Vocabulary) -> dict[str, Any]:
    """The arguments that give a prior the labels of the training text."""
    labels = vocabulary.labels
    return config.network_options | {
        "label_sizes": labels.layout.sizes,
        "label_shares": labels.shares,
    }
