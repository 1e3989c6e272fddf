"""SeqGAN's synthetic benchmark (Yu et al. 2017): text whose true distribution is known.

The oracle is an LSTM with its authors' sizes, and every weight drawn from N(0, 1). Its words are
the numbers 0 to 4999.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from textgan_tf.data.text import Tokens

NAME = "oracle"
WORDS, WIDTH, LENGTH = 5000, 32, 20
SEQUENCES = {"data": 10_000, "valid": 1000, "test": 3000}
_SEED, _ROWS_AT_ONCE, _BLOCK = 88, 250, 100


class OracleText(list[str]):
    """The oracle's sequences for "data", "valid" or "test". They are the same every time."""

    def __init__(self, split: str) -> None:
        super().__init__(_sequences(split))


def oracle_nll(samples: Tokens) -> np.ndarray:
    """Each sample's mean negative log-likelihood under the oracle, in nats a word.

    Its first 20 words count. Random words fill the places of any that it lacks, so ending early
    does not pay.
    """
    numbers = {str(word): word for word in range(WORDS)}
    words = np.random.default_rng(_SEED).integers(WORDS, size=(len(samples), LENGTH))
    for row, sentence in zip(words, samples.sentences(), strict=True):
        own = [numbers[token] for token in sentence if token in numbers][:LENGTH]
        row[: len(own)] = own

    def total(part: np.ndarray) -> np.ndarray:
        places, steps = np.arange(len(part)), _run(len(part), lambda time, _: part[:, time])
        return np.sum([np.log(p.sum(axis=1) / p[places, chosen]) for chosen, p in steps], axis=0)

    parts = np.array_split(words, len(words) // _ROWS_AT_ONCE + 1)
    return np.concatenate(list(map(total, parts))) / LENGTH


@functools.cache
def weights() -> dict[str, np.ndarray]:
    """The gates are in Keras's order: input, forget, cell, output."""
    rng = np.random.default_rng(_SEED)
    shapes = {
        "embedding": (WORDS, WIDTH),
        "kernel": (2 * WIDTH, 4 * WIDTH),
        "bias": (4 * WIDTH,),
        "output": (WIDTH, WORDS),
        "output_bias": (WORDS,),
    }
    return {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def _run(
    rows: int, choose: Callable[[int, np.ndarray], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """At each step: the (rows,) words chosen, and the (rows, WORDS) unnormalised probabilities."""
    w, words = weights(), np.zeros(rows, int)  # word 0 is also the start token
    hidden = cell = np.zeros((rows, WIDTH), np.float32)
    for time in range(LENGTH):
        gates = np.concatenate([w["embedding"][words], hidden], 1) @ w["kernel"] + w["bias"]
        write, keep, _, show = np.split(0.5 + 0.5 * np.tanh(gates / 2), 4, axis=1)
        cell = keep * cell + write * np.tanh(gates[:, 2 * WIDTH : 3 * WIDTH])
        hidden = show * np.tanh(cell)
        probabilities = np.exp(hidden @ w["output"] + w["output_bias"])  # far from overflowing
        words = choose(time, probabilities)
        yield words, probabilities


@functools.cache
def _sequences(split: str) -> tuple[str, ...]:
    rng, rows = np.random.default_rng([_SEED, list(SEQUENCES).index(split)]), _ROWS_AT_ONCE

    def pick(weights: np.ndarray) -> np.ndarray:
        totals = np.cumsum(weights, axis=1, dtype=np.float64)
        return np.sum(totals < rng.random((rows, 1)) * totals[:, -1:], axis=1)

    def draw(time: int, probabilities: np.ndarray) -> np.ndarray:
        blocks = probabilities.reshape(rows, -1, _BLOCK)  # two short sums are quicker than one long
        block = pick(blocks.sum(axis=2))
        return block * _BLOCK + pick(blocks[np.arange(rows), block])

    parts = (
        np.stack([words for words, _ in _run(rows, draw)], axis=1)
        for _ in range(SEQUENCES[split] // rows)
    )
    return tuple(" ".join(map(str, row)) for part in parts for row in part.tolist())
