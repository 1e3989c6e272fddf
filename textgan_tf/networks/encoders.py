"""Sentences to vectors."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.config import Config
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.parts import (
    NEVER,
    TOKENS_PER_BLOCK,
    Network,
    flatten_time,
    lengths_of,
    look_up,
    lstm_gates,
    within,
)

PAPER_WINDOWS = (3, 4, 5)


class SentenceCNN(Network):
    """Kim's CNN: windows of several widths, the maximum over time, tanh.

    A window is centred on each token up to the end token, and sees zeros outside the sentence.
    """

    def __init__(
        self,
        config: Config,
        vocabulary: Vocabulary,
        filters: int | Sequence[int],
        windows: Sequence[int] = PAPER_WINDOWS,
        embedding_size: int | None = None,
        name: str = "encoder",
    ) -> None:
        super().__init__(config, name)
        embedding = embedding_size or config.embedding_size
        counts = [filters] * len(windows) if isinstance(filters, int) else filters
        self.windows, self.size = tuple(windows), sum(counts)
        self.table = self.matrix("table", len(vocabulary), embedding, fan_in=embedding // 4 + 1)
        self.kernels = [
            self.matrix(f"window_{window}", window * embedding, count)
            for window, count in zip(windows, counts, strict=True)
        ]
        self.bias = self.weight("bias", np.zeros(self.size))

    def call(self, tokens: Tensor) -> Tensor:
        return self.read(look_up(self.table, tokens), lengths_of(tokens))

    def read(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return ops.tanh(self.pool(vectors, lengths))

    def pool(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """The features before the tanh, from (batch, time, embedding) word vectors."""
        pooled = [ops.max(scores, axis=1) for scores in self._scores(vectors, lengths)]
        return ops.cast(ops.concatenate(pooled, 1), "float32") + self.bias

    def states(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """The features at each position, not pooled."""
        scores = ops.concatenate(self._scores(vectors, lengths), 2)
        return ops.tanh(ops.split(scores, [vectors.shape[1]], axis=1)[0] + self.low(self.bias))

    def _scores(self, vectors: Tensor, lengths: Tensor) -> list[Tensor]:
        """(batch, time + gap, filters) for each window; about NEVER past a sentence's end."""
        # Sentences are laid end to end, with a gap of zeros that no window reaches across.
        gap, width = max(self.windows) // 2, vectors.shape[1]
        laid = backend.rows(flatten_time(within(lengths + gap, width + gap)), TOKENS_PER_BLOCK)
        is_text = laid.take(flatten_time(within(lengths, width + gap)))
        text = laid.take(flatten_time(ops.pad(self.low(vectors), [(0, 0), (0, gap), (0, 0)])))
        text *= self.low(is_text[:, None])
        centres = backend.rows(is_text, TOKENS_PER_BLOCK)
        shifted = [centres.take(ops.roll(text, gap - at, axis=0)) for at in range(2 * gap + 1)]
        outside = self.low(ops.where(centres.take(is_text)[:, None], 0.0, NEVER))
        rows = laid.then(centres)

        scores = []
        for window, kernel in zip(self.windows, self.kernels, strict=True):
            first = gap - (window - 1) // 2
            spans = ops.concatenate(shifted[first : first + window], 1)
            spread = rows.restore(ops.matmul(spans, self.low(kernel)) + outside, NEVER)
            scores.append(ops.reshape(spread, (-1, width + gap, kernel.shape[1])))
        return scores


class SentenceRNN(Network):
    """An LSTM's output at the end token."""

    def __init__(
        self, config: Config, vocabulary: Vocabulary, size: int, name: str = "encoder"
    ) -> None:
        super().__init__(config, name)
        embedding, self.size = config.embedding_size, size
        self.table = self.matrix("table", len(vocabulary), embedding, fan_in=embedding // 4 + 1)
        self.recurrent = self.matrix("recurrent", embedding + size, 4 * size)

    def call(self, tokens: Tensor) -> Tensor:
        return self.read(look_up(self.table, tokens), lengths_of(tokens))

    def read(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        is_last = ops.one_hot(lengths - 1, vectors.shape[1], dtype=self.precision)
        last = ops.sum(self.states(vectors, lengths) * is_last[:, :, None], axis=1)
        return ops.cast(last, "float32")

    def states(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return lstm_states(self.low(self.recurrent), self.low(vectors), lengths)


def lstm_states(recurrent: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
    """The output after each of the (batch, time, embedding) vectors."""

    def step(state: Tree, given: Tensor) -> tuple[Tree, Tensor]:
        state = lstm_gates(ops.matmul(ops.concatenate([given, state[0]], 1), recurrent), state[1])
        return state, state[0]

    zeros = ops.zeros((ops.shape(vectors)[0], recurrent.shape[1] // 4), "float32")
    return backend.scan(step, (ops.cast(zeros, vectors.dtype), zeros), vectors, lengths)


class CodeEncoder(Network):
    """A sentence's features, narrowed to a code of constant length: 1 a dimension on average."""

    def __init__(self, config: Config, features: SentenceCNN | SentenceRNN, size: int) -> None:
        super().__init__(config, "code_encoder")
        self.features, self.size = features, size
        self.head = self.affine("head", features.size, size)

    def call(self, tokens: Tensor) -> Tensor:
        code = self.head(self.features(tokens))
        return code * ops.rsqrt(ops.mean(ops.square(code), axis=1, keepdims=True) + 1e-6)


class GaussianEncoder(Network):
    """A sentence's features, narrowed to the mean and log-variance of a Gaussian code."""

    def __init__(self, config: Config, features: SentenceCNN | SentenceRNN, size: int) -> None:
        super().__init__(config, "gaussian_encoder")
        self.features, self.size = features, size
        self.head = self.affine("head", features.size, 2 * size)

    def call(self, tokens: Tensor) -> Tensor:
        return self.posterior(tokens)[0]

    def posterior(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return self.read(look_up(self.features.table, tokens), lengths_of(tokens))

    def read(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = ops.split(self.head(self.features.read(vectors, lengths)), 2, axis=1)
        return mean, log_variance


def sentence_encoder(
    config: Config, vocabulary: Vocabulary, kind: str, filters: int, name: str = "encoder"
) -> SentenceCNN | SentenceRNN:
    """A "cnn" with `filters` for each window, or an "rnn" twice that wide."""
    if kind == "rnn":
        return SentenceRNN(config, vocabulary, 2 * filters, name)
    return SentenceCNN(config, vocabulary, filters, name=name)
