"""A small Transformer decoder, from keras-nlp's layers."""

import math
from typing import Any

import keras
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.networks.decoders.base import Decoder, State


class TransformerDecoder(Decoder):
    """z is added to the input at every position, and stands alone at the first.

    It keeps no attention cache: keras-nlp's has one position for the whole batch, where roll-outs
    mix them. So each step reads its whole prefix, and it writes more slowly than the LSTM.

    Args:
        vocab_size, sequence_length, latent_size: See `Decoder`.
        embedding_size: The model's width.
        hidden_size: Of its feed-forward layers.
        num_layers, num_heads: Its blocks, and the most attention heads in each.
        **options: See `Network`.
    """

    def __init__(
        self,
        vocab_size: int,
        sequence_length: int,
        latent_size: int = 1,
        embedding_size: int = 128,
        hidden_size: int = 256,
        num_layers: int = 2,
        num_heads: int = 4,
        **options: Any,
    ) -> None:
        sizes = (latent_size, embedding_size, hidden_size)
        super().__init__(vocab_size, sequence_length, *sizes, **options)
        layers = backend.text_library("keras_nlp", "--generator transformer").layers
        shape, heads = (None, sequence_length, embedding_size), math.gcd(embedding_size, num_heads)
        self.latent = self.dense("latent", latent_size, embedding_size)
        self.positions = self.word_table(
            "positions", sequence_length, embedding_size, embedding_size
        )
        style = {"normalize_first": True, "dtype": self.mixed_policy}
        self.blocks = [
            self.initialized(
                layers.TransformerDecoder(hidden_size, heads, name=name, **style), shape
            )
            for name in (f"block_{number}" for number in range(num_layers))
        ]
        norm = keras.layers.LayerNormalization(name="norm", dtype="float32")
        self.norm = self.initialized(norm, shape)
        self.head = self.dense("head", embedding_size, vocab_size, dtype=self.mixed_policy)

    def initial_state(self, z: Tensor) -> State:
        batch = ops.shape(z)[0]
        written = ops.zeros((batch, self.sequence_length, self.embedding_size), "float32")
        return State((written, ops.zeros((batch,), "int32")), self._condition(z))

    def step(self, state: State, vectors: Tensor) -> State:
        written, count = state.carry
        written += self._at(count + 1) * vectors[:, None]
        return state._replace(carry=(written, count + 1))

    def output(self, state: State) -> Tensor:
        written, count = state.carry
        return ops.sum(self._read(written, state.context) * self._at(count), axis=1)

    def scores(self, outputs: Tensor) -> Tensor:
        return self.head(outputs)

    def teacher_force(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self._read(ops.pad(vectors[:, :-1], [(0, 0), (1, 0), (0, 0)]), self._condition(z))

    def _condition(self, z: Tensor) -> Tensor:
        """(batch, 1, embedding_size), at the scale of a word vector."""
        return self.latent(z)[:, None] / math.sqrt(self.embedding_size)

    def _at(self, positions: Tensor) -> Tensor:
        """(batch, time, 1): one-hot."""
        return ops.one_hot(positions, self.sequence_length, dtype="float32")[:, :, None]

    def _read(self, written: Tensor, condition: Tensor) -> Tensor:
        hidden = (written + condition + self.positions.embeddings) * math.sqrt(self.embedding_size)
        for block in self.blocks:
            hidden = block(hidden)
        return self.norm(hidden)
