"""Counts of the n-grams of samples and references, on one shared numbering."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from textgan_tf.data.text import Tokens


class Counts(NamedTuple):
    """One entry for each different n-gram of each sentence, sorted by n-gram."""

    grams: np.ndarray
    sentences: np.ndarray
    counts: np.ndarray


class Order(NamedTuple):
    size: int  # how many different n-grams there are
    samples: Counts
    references: Counts


def count_ngrams(samples: Tokens, references: Tokens, longest: int) -> Iterator[Order]:
    """The counts for n = 1 to `longest`."""
    text = Tokens.concatenate([samples, references])
    rows, total = text.rows, max(len(text), 1)
    owners = np.repeat(np.arange(len(rows)), rows.lengths)
    room = np.repeat(rows.lengths, rows.lengths) - rows.positions()
    starts, grams, size = np.arange(len(rows.ids)), rows.ids.astype(np.int64), len(text.words)
    for n in range(1, longest + 1):
        if n > 1:
            # An n-gram is a numbered (n-1)-gram and a word, so keys never overflow or collide.
            fits = room[starts] >= n
            starts = starts[fits]
            keys = grams[fits] * len(text.words) + rows.ids[starts + n - 1]
            different, grams = np.unique(keys, return_inverse=True)
            size = len(different)
        pairs, counts = np.unique(grams * total + owners[starts], return_counts=True)
        which, sentences = np.divmod(pairs, total)
        ours = sentences < len(samples)
        yield Order(
            size,
            Counts(which[ours], sentences[ours], counts[ours]),
            Counts(which[~ours], sentences[~ours] - len(samples), counts[~ours]),
        )
