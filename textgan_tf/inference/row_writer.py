"""Sentences for many labels at once, each checked against the label that it was written for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from textgan_tf import backend
from textgan_tf.data.batches import stream
from textgan_tf.data.text import Text, is_among
from textgan_tf.data.vocabulary import CUT_SHORT
from textgan_tf.inference.arguments import as_seed
from textgan_tf.inference.generation import CHUNK, Generation, chunks
from textgan_tf.inference.label_classifier import LabelClassifier

PATIENCE = 200  # a label has run dry when this many of its samples in a row were left out
SMALLEST_CHUNK = 64


class RowWriter:
    """A label here is a combination of labels, by its place in `LabelLayout.combinations`.

    Args:
        model: One with labels.
        classifier: If given, `fill` keeps only the sentences whose label it agrees with.
        seed, prefix, **decoding: See `TextModel.stream`.
    """

    def __init__(
        self,
        model: Generation,
        classifier: LabelClassifier | None,
        seed: int | None = 0,
        prefix: str | None = "",
        **decoding: Any,
    ) -> None:
        self.model, self.classifier, self.prefix = model, classifier, prefix
        self.decoding = decoding | {"temperature": model.decoding_config(**decoding).temperature}
        self.rng, prior = stream(as_seed(seed), "rows", 0), model.networks["prior"]
        self.draw_codes = backend.compiled(prior, prior.variables)

    def write(self, labels: np.ndarray) -> np.ndarray:
        """A sentence for each label, unfiltered."""
        noise = self.rng.random((len(labels), self.model.networks["prior"].noise_size), np.float32)
        z, seed = self.draw_codes(noise, labels.astype(np.int32)), int(self.rng.integers(2**31))
        return np.array(self.model.decode(z, seed, self.prefix, **self.decoding), object)

    def fill(
        self, wanted: np.ndarray, novel: bool = True, progress: Callable[[int], Any] = int
    ) -> tuple[list[list[str]], int]:
        """So many distinct sentences as each label is `wanted`, and how many samples that took."""
        found: list[list[str]] = [[] for _ in wanted]
        (kept, tried, misses), seen = np.zeros((3, len(wanted)), int), set[int]()
        while (missing := (wanted - kept) * (misses < PATIENCE)).any():
            # As many as each label is likely to need, going by its share kept so far.
            needed = np.minimum(np.ceil(missing * (tried + 1) / (kept + 1)), PATIENCE)
            sentences = self.write(asked := _one_chunk(needed.astype(int)))
            hashes = self.model.score_tokenizer(Text.from_lines(sentences)).hashes
            is_good = np.array([line != "" and not line.endswith(CUT_SHORT) for line in sentences])
            is_good &= ~(is_among(hashes, self.model.hashes.read) & novel)
            if self.classifier:
                is_good[is_good] = self.classifier.agrees(sentences[is_good], asked[is_good])
            for label, sentence, key, good in zip(asked, sentences, hashes, is_good, strict=True):
                if kept[label] < wanted[label]:
                    tried[label] += 1
                    misses[label] += 1
                    if good and key not in seen:
                        kept[label], misses[label] = kept[label] + 1, 0
                        found[label].append(sentence)
                        seen.add(key)
            progress(int(kept.sum()))
        return found, int(tried.sum())

    def agreements(self, count: int) -> np.ndarray:
        """The share of each label's unfiltered samples that fit it, from about `count` in all.

        A label that the training text lacks has NaN.
        """
        assert self.classifier
        in_use = self.model.vocabulary.labels.in_use()
        asked = np.tile(np.flatnonzero(in_use), each := -(-count // in_use.sum()))
        fits = [self.classifier.agrees(list(self.write(part)), part) for part in chunks(asked)]
        return np.where(
            in_use, np.bincount(asked, np.concatenate(fits), len(in_use)) / each, np.nan
        )


def _one_chunk(counts: np.ndarray) -> np.ndarray:
    """Labels in proportion to their counts. Few sizes occur, since XLA compiles for each."""
    turns = np.concatenate([(np.arange(count) + 0.5) / count for count in counts[counts > 0]])
    asked = np.repeat(np.arange(len(counts)), counts)[np.argsort(turns, kind="stable")]
    return np.resize(asked, np.clip(1 << (len(asked) - 1).bit_length(), SMALLEST_CHUNK, CHUNK))
