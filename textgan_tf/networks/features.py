"""Feature extractors: sentences to vectors."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.networks.base import Network
from textgan_tf.networks.recurrent import PackedLSTM
from textgan_tf.networks.sentences import (
    MASK_VALUE,
    TOKENS_PER_BLOCK,
    Embedded,
    Sentences,
    SoftSentences,
    flatten_time,
    lengths_of,
    sequence_mask,
)


class FeatureExtractor(Network):
    """Maps sentences to (batch, `size`) features. Encoders and discriminators are built on one.

    Sentences are (batch, time) token ids, or `SoftSentences`, which gradients can pass through.
    A subclass writes `pool`.
    """

    def __init__(self, vocab_size: int, embedding_size: int, size: int, **options: Any) -> None:
        super().__init__(**options)
        self.size = size
        fan_in = embedding_size // 4 + 1
        self.embedding = self.word_table("embedding", vocab_size, embedding_size, fan_in)
        self._build_shapes_dict = {"input_shape": (None, None)}  # tells `summary` the shapes

    def call(self, sentences: Sentences) -> Tensor:
        return self.activate(self.pool(sentences))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (input_shape[0], self.size)

    def embed(self, sentences: Sentences) -> Embedded:
        """The word vectors of any kind of sentences."""
        if isinstance(sentences, Embedded):
            return sentences
        if isinstance(sentences, SoftSentences):
            return Embedded(sentences.embed(self.embedding.embeddings), sentences.lengths)
        return Embedded(self.embedding(sentences), lengths_of(sentences))

    def pool(self, sentences: Sentences) -> Tensor:
        """(batch, size): the float32 features before their activation."""
        raise NotImplementedError

    def activate(self, pooled: Tensor) -> Tensor:
        return pooled


class SentenceCNN(FeatureExtractor):
    """Kim's CNN: windows of several widths, the maximum over time, tanh.

    A window is centred on each token up to the end token, and sees zeros outside the sentence.

    Args:
        vocab_size: How many token ids there are, the special ones included.
        embedding_size: Of a word vector.
        filters: For every window, or one number for each.
        windows: Their widths in tokens.
        **options: See `Network`.
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int = 128,
        filters: int | Sequence[int] = 96,
        windows: Sequence[int] = (3, 4, 5),
        name: str = "cnn",
        **options: Any,
    ) -> None:
        counts = [filters] * len(windows) if isinstance(filters, int) else filters
        super().__init__(vocab_size, embedding_size, sum(counts), name=name, **options)
        same = {"padding": "same", "use_bias": False, "kernel_initializer": "zeros"}
        self.convolutions = [
            self.initialized(
                keras.layers.Conv1D(
                    count, window, name=f"window_{window}", dtype="float32", **same
                ),
                (None, None, embedding_size),
            )
            for window, count in zip(windows, counts, strict=True)
        ]
        self.bias = self.weight("bias", np.zeros(self.size))

    def pool(self, sentences: Sentences) -> Tensor:
        pooled = [ops.max(scores, axis=1) for scores in self._convolve(*self.embed(sentences))]
        return ops.cast(ops.concatenate(pooled, 1), "float32") + self.bias

    def activate(self, pooled: Tensor) -> Tensor:
        return ops.tanh(pooled)

    def states(self, sentences: Sentences) -> Tensor:
        """(batch, time, size): the features at each position, not pooled."""
        vectors, lengths = self.embed(sentences)
        scores = ops.concatenate(self._convolve(vectors, lengths), 2)
        return ops.tanh(ops.split(scores, [vectors.shape[1]], axis=1)[0] + self.cast(self.bias))

    def _convolve(self, vectors: Tensor, lengths: Tensor) -> list[Tensor]:
        """(batch, time + gap, filters) for each window; about MASK_VALUE past a sentence's end.

        Equals calling the Conv1D layers, and is faster on a CPU because it skips the padding.
        """
        # Sentences are laid end to end, with a gap of zeros that no window reaches across.
        gap = max(layer.kernel_size[0] for layer in self.convolutions) // 2
        time = vectors.shape[1] + gap
        packed = backend.rows(flatten_time(sequence_mask(lengths + gap, time)), TOKENS_PER_BLOCK)
        is_text = packed.take(flatten_time(sequence_mask(lengths, time)))  # (tokens,)
        text = packed.take(flatten_time(ops.pad(self.cast(vectors), [(0, 0), (0, gap), (0, 0)])))
        text *= self.cast(is_text[:, None])  # (tokens, embedding)
        centres = backend.rows(is_text, TOKENS_PER_BLOCK)
        shifted = [centres.take(ops.roll(text, gap - at, axis=0)) for at in range(2 * gap + 1)]
        outside = self.cast(ops.where(centres.take(is_text)[:, None], 0.0, MASK_VALUE))
        rows = packed.then(centres)

        scores = []
        for layer in self.convolutions:
            window, _, filters = layer.kernel.shape
            first = gap - (window - 1) // 2
            spans = ops.concatenate(shifted[first : first + window], 1)
            products = ops.matmul(spans, ops.reshape(self.cast(layer.kernel), (-1, filters)))
            scores.append(
                ops.reshape(rows.restore(products + outside, MASK_VALUE), (-1, time, filters))
            )
        return scores


class SentenceRNN(FeatureExtractor):
    """An LSTM's output at the end token.

    Args:
        vocab_size: How many token ids there are, the special ones included.
        embedding_size: Of a word vector.
        units: The LSTM's width, and so the number of features.
        **options: See `Network`.
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int = 128,
        units: int = 192,
        name: str = "rnn",
        **options: Any,
    ) -> None:
        super().__init__(vocab_size, embedding_size, units, name=name, **options)
        self.lstm = self.initialized(PackedLSTM(units, "lstm"), (None, None, embedding_size))

    def pool(self, sentences: Sentences) -> Tensor:
        vectors, lengths = embedded = self.embed(sentences)
        is_last = ops.one_hot(lengths - 1, vectors.shape[1], dtype=self.precision)
        return ops.cast(ops.sum(self.states(embedded) * is_last[:, :, None], axis=1), "float32")

    def states(self, sentences: Sentences) -> Tensor:
        """(batch, time, size): the output after each token."""
        vectors, lengths = self.embed(sentences)
        return self.lstm(self.cast(vectors), lengths)
