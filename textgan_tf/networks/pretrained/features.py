"""Feature extractors that are made from a pretrained generator, and then stay as they are."""

from typing import Any, Self

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data import PAD, SPECIALS
from textgan_tf.data.ragged import Ragged
from textgan_tf.networks.decoders import PretrainedDecoder
from textgan_tf.networks.features import FeatureExtractor
from textgan_tf.networks.pretrained.transformer import Transformer
from textgan_tf.networks.sentences import Sentences, sequence_mask

RARE_SHARE = 1e-3  # a word this common has half the weight of a rare one
SENTENCES_TO_FIT = 20_000
WHITENING_RIDGE = 0.05  # as a share of the mean variance


class BagOfWords(FeatureExtractor):
    """A sentence's gist: the sum of its word vectors, the rarer counting more (Arora et al. 2017).

    Its features are principal components, scaled to a mean square of 1. Call `fit_to` first.

    Args:
        vocab_size: How many token ids there are, the special ones included.
        size: How many features.
        **options: See `Network`.
    """

    def __init__(self, vocab_size: int, size: int, name: str = "encoder", **options: Any) -> None:
        super().__init__(vocab_size, size, size, name=name, **options)
        self.embedding.trainable = False

    def pool(self, sentences: Sentences) -> Tensor:
        sums = ops.sum(self.embed(sentences).vectors, axis=1)  # special tokens are zero
        return sums * ops.rsqrt(ops.mean(ops.square(sums), axis=1, keepdims=True) + 1e-12)

    def fit_to(self, vectors: np.ndarray, sentences: Ragged) -> None:
        """From (vocab_size, width) word vectors, and the token ids of the training text."""
        from scipy.sparse import csr_array

        shares = np.bincount(sentences.ids, minlength=len(vectors)) / len(sentences.ids)
        weights = RARE_SHARE / (RARE_SHARE + shares) * (np.arange(len(vectors)) >= SPECIALS)
        vectors = _unit(vectors - vectors.mean(axis=0))
        table = weights[:, None] * (vectors - np.average(vectors, 0, weights * shares))
        some = sentences.take(np.arange(0, len(sentences), len(sentences) // SENTENCES_TO_FIT + 1))
        bags = (np.ones(len(some.ids)), some.ids, np.append(some.starts, len(some.ids)))
        sums = _unit(csr_array(bags, (len(some), len(vectors))) @ table)
        components = table @ _principal_axes(sums.T @ sums)[1][:, : self.size]
        missing = self.size - components.shape[1]
        self.embedding.embeddings.assign(np.pad(components, [(0, 0), (0, missing)]))


class TransformerFeatures(FeatureExtractor):
    """The mean over a sentence of a frozen language model's states, whitened.

    Args:
        architecture: The fields of an `Architecture`.
        vocab_size: How many token ids there are, the special ones included.
        size: How many principal components it keeps.
        **options: See `Network`.
    """

    def __init__(
        self,
        architecture: dict[str, Any],
        vocab_size: int,
        size: int,
        name: str = "features",
        **options: Any,
    ) -> None:
        width = architecture["width"]
        super().__init__(vocab_size, width, size, name=name, **options)
        self.transformer = Transformer(architecture, precision=self.precision)
        self.centre = self.weight("centre", np.zeros(width))
        self.whitening = self.weight("whitening", np.eye(width, size))
        self.trainable = False

    @classmethod
    def copied_from(cls, generator: PretrainedDecoder, layers: int, size: int) -> Self:
        """The generator's first `layers`, as they are now."""
        theirs, shape = generator.transformer, generator.get_config()["architecture"]
        copy = cls(
            shape | {"layers": layers}, generator.vocab_size, size, precision=theirs.precision
        )
        copy.embedding.embeddings.assign(generator.table + generator.mean_vector)
        for ours, block in zip(copy.transformer.blocks, theirs.blocks, strict=False):
            ours.set_weights(block.get_weights())
        if not theirs.shape.rotary_base:
            copy.transformer.positions.assign(theirs.positions)
        return copy

    def states(self, sentences: Sentences) -> Tensor:
        """(batch, time, width): each token's share of its sentence's centred mean state."""
        vectors, lengths = self.embed(sentences)
        start = self.embedding(ops.zeros_like(lengths)[:, None] + PAD)
        states = self.transformer(ops.concatenate([start, vectors], 1), lengths + 1)[:, 1:]
        is_text = ops.cast(sequence_mask(lengths, vectors.shape[1]), "float32")
        shares = is_text / ops.sum(is_text, axis=1, keepdims=True)
        return (states - self.centre) * shares[..., None]

    def pool(self, sentences: Sentences) -> Tensor:
        return ops.sum(self.states(sentences), axis=1)

    def activate(self, pooled: Tensor) -> Tensor:
        return ops.matmul(pooled, self.whitening)

    def fit_to(self, pooled: np.ndarray) -> np.ndarray:
        """Whiten these results of `pool`. Returns their mean, which `pool` now takes off."""
        self.centre.assign_add(mean := pooled.mean(axis=0))
        variances, axes = _principal_axes(np.cov(pooled.T, bias=True))
        scales = np.sqrt(variances + WHITENING_RIDGE * variances.mean() + 1e-8)
        self.whitening.assign((axes / scales)[:, : self.size].astype("f4"))
        return mean


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)


def _principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances, the largest first, and their axes as columns."""
    variances, axes = np.linalg.eigh(covariance)
    return variances[::-1], axes[:, ::-1]
