"""A generator's decoding rules, compiled once each, over NumPy arrays."""

import functools
from collections.abc import Callable

import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END, PAD
from textgan_tf.decoding.choose import top_words
from textgan_tf.decoding.rule import Rule
from textgan_tf.decoding.sampling import after_prefix, write
from textgan_tf.decoding.search import beam_search
from textgan_tf.networks.generator import MOVING, Cell, Generator, State
from textgan_tf.networks.parts import NEVER

BEAMS_AT_ONCE = 512


class Writer:
    """Never writes the unknown word, nor an empty sentence."""

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self._sampler = functools.lru_cache(16)(self._compile_sampler)
        self._searcher = functools.lru_cache(16)(self._compile_searcher)

    def write(
        self, codes: np.ndarray, rule: Rule, rng: np.random.Generator, prefix: tuple[int, ...] = ()
    ) -> np.ndarray:
        """The token ids that follow `prefix`, one row for each code."""
        if rule.beam:
            return self.search(codes, rule, prefix)[0][:, 0]
        uniforms = rng.random((len(codes), self.generator.width), np.float32)
        return self._sampler(rule, prefix)(codes, uniforms)

    def search(
        self, codes: np.ndarray, rule: Rule, prefix: tuple[int, ...] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every beam of every code, and its score."""
        beams = rule.beam or 1
        start, step = self._searcher(beams, prefix)
        options = (beams, rule.length_penalty, rule.beam_groups, rule.diversity, bool(prefix))
        found = []
        for part in np.array_split(codes, min(len(codes), len(codes) * beams // BEAMS_AT_ONCE + 1)):
            state = start(part)
            fixed = tree.map_structure(lambda rows: np.repeat(rows, beams, 0), state[MOVING:])
            room = self.generator.width - len(prefix)
            found.append(
                beam_search(functools.partial(step, fixed), state[:MOVING], room, *options)
            )
        return np.concatenate([f[0] for f in found]), np.concatenate([f[1] for f in found])

    def _compile(self, function: Callable[..., Tree]) -> Callable[..., Tree]:
        return backend.compiled(
            lambda *arrays: function(self.generator.cell(known_only=True), *arrays),
            self.generator.variables,
        )

    def _compile_sampler(self, rule: Rule, prefix: tuple[int, ...]) -> Callable[..., Tree]:
        return self._compile(lambda cell, codes, noise: write(cell, codes, rule, noise, prefix))

    def _compile_searcher(self, beams: int, prefix: tuple[int, ...]) -> Tree:
        def step(cell: Cell, fixed: Tree, moving: Tree, words: Tensor, must_go_on: Tensor) -> Tree:
            fed = cell.feed(State(*moving, *fixed), words)[:MOVING]
            is_first = ops.equal(words, PAD)[:, None]
            moving = tree.map_structure(functools.partial(ops.where, is_first), moving, fed)
            # A beam that has ended is fed the end token, and after that padding.
            rows = backend.rows(ops.logical_or(words > END, ops.all(is_first)))
            output = rows.take(cell.output(State(*moving, *fixed)))
            logits = ops.cast(cell.logits(cell.query(output, rows.take(must_go_on))), "float32")
            best = top_words(logits, min(beams, cell.words.shape[0]))
            gains = rows.restore(ops.take_along_axis(ops.log_softmax(logits), best, axis=1))
            return moving, rows.restore(best), ops.where(gains < NEVER / 2, -np.inf, gains)

        start = self._compile(lambda cell, codes: after_prefix(cell, codes, prefix))
        return start, self._compile(step)
