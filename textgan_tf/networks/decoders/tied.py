"""A fast output layer for decoders whose logits are products with their own word vectors."""

from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data import END
from textgan_tf.networks.decoders.base import Decoder
from textgan_tf.networks.sentences import MASK_VALUE, take_rows

WORDS_PER_BLOCK = 64  # the vocabulary is padded to whole blocks, which decoding searches


class OutputTable(NamedTuple):
    exact: Tensor  # (vocab_size, embedding_size + 2), float32
    cast: Tensor  # the same in the decoder's precision, padded to whole blocks


class TiedDecoder(Decoder):
    """logits = `project(outputs)` · each word's vector + its bias.

    Equals the plain `Decoder` methods, which pass over the vocabulary several times more.
    """

    _output_table: Any = None

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.word_bias = self.weight("word_bias", np.zeros(self.vocab_size))

    @property
    def output_vectors(self) -> Tensor:
        return self.table

    def project(self, outputs: Tensor) -> Tensor:
        """(..., size) outputs to (..., embedding_size), in the decoder's precision."""
        raise NotImplementedError

    def scores(self, outputs: Tensor) -> Tensor:
        projected = ops.cast(self.project(outputs), "float32")
        return ops.matmul(projected, ops.transpose(self.output_vectors)) + self.word_bias

    def prepared(self, known_only: bool = False) -> Self:
        view = super().prepared(known_only)
        view.__dict__["_output_table"] = None
        view.__dict__["_output_table"] = view.output_table()
        return view

    def output_table(self) -> OutputTable:
        """The word vectors, with two more columns: a switch that forbids the end, and the bias."""
        if self._output_table is not None:
            return self._output_table
        extras = ops.stack([self._ban(END), self.word_bias + self._banned()], axis=1)
        exact = ops.concatenate([self.output_vectors, extras], 1)
        filler = np.zeros((-self.vocab_size % WORDS_PER_BLOCK, exact.shape[1]), np.float32)
        filler[:, -1] = 4 * MASK_VALUE  # below even a banned word
        return OutputTable(exact, ops.concatenate([self.cast(exact), self.cast(filler)]))

    def _query(self, outputs: Tensor, may_end: Tensor = True) -> Tensor:
        """The vector whose products with the rows of `output_table` are the logits."""
        projected = self.project(outputs)
        ones = ops.ones_like(projected[..., :1])
        return ops.concatenate([projected, ones * self.cast(ops.logical_not(may_end)), ones], -1)

    def logits(self, outputs: Tensor, temperature: Tensor = None, may_end: Tensor = True) -> Tensor:
        query = self._query(outputs, may_end)
        query = query if temperature is None else query / self.cast(temperature)
        return ops.matmul(query, ops.transpose(self.output_table().cast))

    def exact_logits(self, outputs: Tensor) -> Tensor:
        query = ops.cast(self._query(outputs), "float32")
        return ops.matmul(query, ops.transpose(self.output_table().exact))

    def cross_entropy(self, outputs: Tensor, targets: Tensor) -> Tensor:
        query, table = self._query(outputs), self.output_table()
        logits = ops.matmul(query, ops.transpose(table.cast))
        probabilities = ops.stop_gradient(ops.softmax(logits))
        chosen = ops.take_along_axis(probabilities, targets[:, None], axis=1)[:, 0]
        value = -ops.log(ops.maximum(ops.cast(chosen, "float32"), 1e-37))
        # The gradient is that of query · (expected word - target word), with the probabilities
        # held still. Written so, the logits are touched by three products and one softmax.
        expected = ops.cast(ops.matmul(probabilities, table.cast), "float32")
        gap = expected - take_rows(table.exact, targets)
        slope = ops.sum(ops.cast(query, "float32") * gap, axis=1)
        return value + (slope - ops.stop_gradient(slope))

    def candidates(self, ids: Tensor) -> Tensor:
        return take_rows(self.output_table().exact, ids)

    def candidate_logits(self, outputs: Tensor, candidates: Tensor) -> Tensor:
        query = ops.cast(self._query(outputs), "float32")
        return ops.squeeze(ops.matmul(candidates, ops.expand_dims(query, -1)), -1)
