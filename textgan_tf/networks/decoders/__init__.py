"""Decoders turn a latent code into a sentence. `base.Decoder` says what one is."""

from textgan_tf.networks.decoders.attention import AttentionDecoder
from textgan_tf.networks.decoders.base import Decoder, State
from textgan_tf.networks.decoders.lstm import LSTMDecoder
from textgan_tf.networks.decoders.pretrained import PretrainedDecoder
from textgan_tf.networks.decoders.transformer import TransformerDecoder

# By the value of `--generator`. Any other value names a pretrained model.
DECODERS: dict[str, type[Decoder]] = {"lstm": LSTMDecoder, "transformer": TransformerDecoder}

__all__ = [
    "DECODERS",
    "AttentionDecoder",
    "Decoder",
    "LSTMDecoder",
    "PretrainedDecoder",
    "State",
    "TransformerDecoder",
]
