"""Sentences that are within a word of a training sentence, found in one pass over that text."""

from collections.abc import Iterator

import numpy as np

from textgan_tf.data.text import Tokens, is_among

_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64
_SIEVE_BITS = 24


def is_near_copy(samples: Tokens, training: Tokens) -> np.ndarray:
    """Whether each sample equals a training sentence, once each has lost at most one token.

    That covers a word added, dropped, replaced or moved, and exact copies.
    """
    keys, owners = map(np.concatenate, zip(*_keys(samples), strict=True))
    distinct, shift = np.unique(keys), np.uint64(64 - _SIEVE_BITS)
    sieve = np.zeros(2**_SIEVE_BITS, bool)  # rules out most keys without a search
    sieve[distinct >> shift] = True
    likely = (theirs[sieve[theirs >> shift]] for theirs, _ in _keys(training))
    shared = np.unique(np.concatenate([some[is_among(some, distinct)] for some in likely]))
    return np.bincount(owners[is_among(keys, shared)], minlength=len(samples)) > 0


def _keys(text: Tokens) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In blocks: a hash of each sentence, whole and without each token in turn, and whose it is.

    The hash is a polynomial in the tokens, so dropping one divides the rest of the sum by the base.
    """
    powers = np.cumprod(np.full(text.rows.lengths.max() + 1, _BASE, np.uint64))
    inverse, first = np.uint64(pow(_BASE, -1, 2**64)), 0
    for block in text.rows.blocks():
        terms = text.word_hashes[block.ids] * powers[block.positions()]
        whole, rows = block.sums(terms), np.arange(len(block))
        owners, totals = np.repeat(rows, block.lengths), np.cumsum(terms)
        before = totals - terms - (np.cumsum(whole) - whole)[owners]
        without = before + (whole[owners] - before - terms) * inverse
        yield np.concatenate([whole, without]), first + np.concatenate([rows, owners])
        first += len(block)
