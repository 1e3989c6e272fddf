"""Beam search and diverse beam search (Vijayakumar et al. 2016), steered from NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import tree

from textgan_tf.data import END, PAD

# (state, the word to feed it, or PAD at the start) -> (state, best words, their log-probabilities)
Step = Callable[[Any, np.ndarray], tuple[Any, np.ndarray, np.ndarray]]


def beam_search(
    step: Step,
    state: Any,
    longest: int,
    beams: int,
    length_penalty: float = 1.0,
    groups: int = 1,
    diversity: float = 0.0,
    first_word: int = PAD,
) -> tuple[np.ndarray, np.ndarray]:
    """Tokens (batch, beams, longest) and scores (batch, beams), the best sentence first.

    A score is log-probability / length ** `length_penalty`, the end token counted. A sentence
    that has ended keeps its place and its score until better ones push it out. Each group pays
    `diversity` for every earlier group's beam that took the same word at the same step.
    `first_word` is the last token of a prefix, which `state` has not been fed yet.
    """
    batch, size = len(tree.flatten(state)[0]), beams // groups
    rows = np.arange(batch)[:, None]
    state = tree.map_structure(lambda part: np.repeat(part, beams, axis=0), state)
    tokens, words = np.zeros((batch, beams, 0), np.int32), np.full((batch, beams), first_word)
    totals = np.tile(np.where(np.arange(beams) % size, -np.inf, 0.0), (batch, 1))
    lengths, ended = np.zeros((batch, beams)), np.zeros((batch, beams), bool)

    for _ in range(longest):
        state, options, gains = step(state, words.ravel().astype(np.int32))
        options = np.where(ended[..., None], PAD, options.reshape(batch, beams, -1))
        stay = np.where(np.arange(options.shape[2]), -np.inf, 0.0)
        sums = totals[..., None] + np.where(ended[..., None], stay, gains.reshape(options.shape))
        lengths = lengths + ~ended
        parents, picks = np.zeros((2, batch, beams), int)
        for first in range(0, beams, size):
            group = slice(first, first + size)
            taken = options[rows, parents[:, :first], picks[:, :first]]
            repeats = (options[:, group, :, None] == taken[:, None, None]).sum(axis=3)
            penalised = sums[:, group] - diversity * repeats * ~ended[:, group, None]
            ranks = (penalised / lengths[:, group, None] ** length_penalty).reshape(batch, -1)
            best = np.argsort(-ranks, axis=1, kind="stable")[:, :size]
            parents[:, group] = first + best // options.shape[2]
            picks[:, group] = best % options.shape[2]
        words, totals = options[rows, parents, picks], sums[rows, parents, picks]
        tokens = np.concatenate([tokens[rows, parents], words[..., None]], axis=2)
        lengths = lengths[rows, parents]
        ended = ended[rows, parents] | (words == END) | np.isinf(totals)
        if ended.all():
            break
        order = (rows * beams + parents).ravel()
        state = tree.map_structure(lambda part, order=order: part[order], state)

    scores = totals / np.maximum(lengths, 1) ** length_penalty
    order = np.argsort(-scores, axis=1, kind="stable")
    padding = [(0, 0), (0, 0), (0, longest - tokens.shape[2])]
    return np.pad(tokens[rows, order], padding).astype(np.int32), scores[rows, order]
