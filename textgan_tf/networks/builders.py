"""Networks from the settings that every model has, for recipes."""

from typing import Any

import numpy as np

from textgan_tf.config import Config
from textgan_tf.config.options import checked
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers import BytePairs
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.decoders import DECODERS, Decoder, LSTMDecoder, PretrainedDecoder
from textgan_tf.networks.features import SentenceCNN, SentenceRNN
from textgan_tf.networks.pretrained.features import BagOfWords


def make_decoder(
    config: Config, vocabulary: Vocabulary, latent_size: int, kind: type[Decoder] | None = None
) -> Decoder:
    """The decoder that `--generator` names, or one of this `kind`."""
    sizes, options = (len(vocabulary), vocabulary.sequence_length), config.network_options
    if isinstance(vocabulary.tokenizer, BytePairs):
        if (labels := vocabulary.labels) and getattr(config, "label_words", False):
            prompts = vocabulary.tokenizer.encode(Text.from_lines(labels.prompts()))
            ids = [row.tolist() for row in np.split(prompts.ids, prompts.starts[1:])]
            options |= {"label_sizes": labels.layout.sizes, "prompts": ids}
        return PretrainedDecoder(vocabulary.tokenizer.shape, *sizes, latent_size, **options)
    names = [*DECODERS, "distilgpt2", "gpt2", "smollm2", "hf://OWNER/NAME", "a folder's path"]
    kind = kind or DECODERS[checked("generator", config.generator, str, names)]
    options |= {"embedding_size": config.embedding_size, "hidden_size": config.hidden_size}
    if issubclass(kind, LSTMDecoder):
        options["coverage"] = config.coverage
    return kind(*sizes, latent_size, **options)


def make_features(
    config: Config, vocabulary: Vocabulary, kind: str, filters: int, name: str = "encoder"
) -> Any:
    """A "cnn" with `filters` for each window, or an "rnn" twice that wide.

    A pretrained generator trains for too few steps to teach either, so it gets a `BagOfWords`.
    """
    sizes, options = (len(vocabulary), config.embedding_size), config.network_options
    if config.pretrained:
        return BagOfWords(len(vocabulary), filters, name=name, **options)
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
