"""A decoder's ways of writing, compiled once each, over NumPy arrays."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END, PAD
from textgan_tf.decoding.choose import sample_from_top, sample_word, top_words
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampling import best_word, write
from textgan_tf.decoding.search import beam_search
from textgan_tf.networks.decoders import Decoder, State
from textgan_tf.networks.sentences import MASK_VALUE

BEAMS_AT_ONCE = 512
COLDEST = 1e-3
ALL_WORDS = 2**30


class Sampler:
    """Never writes the unknown word, nor an empty sentence.

    The prefix, the temperature and the cuts are inputs of its graphs, so changing them is free.
    """

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._writer = functools.cache(self._compile_writer)
        self._beam_step = functools.lru_cache(16)(self._compile_beam_step)
        self._start = self._compile(lambda decoder, z: decoder.initial_state(z))

    def write(
        self,
        z: np.ndarray,
        config: DecodingConfig,
        uniforms: np.ndarray,
        prefix: Sequence[int] = (),
    ) -> np.ndarray:
        """(codes, time) token ids that begin with `prefix`. `uniforms` has that shape too."""
        if config.beam:
            return self.search(z, config, prefix)[0][:, 0]
        top_k, searched = config.top_k or ALL_WORDS, None
        if config.top_k or config.top_p < 1:
            searched = max(64, 1 << (top_k - 1).bit_length())
        is_argmax = config.temperature < COLDEST or top_k == 1
        given = np.zeros(self.decoder.sequence_length, np.int32)
        given[: len(prefix)] = prefix
        numbers = (np.float32(config.temperature), np.int32(top_k), np.float32(config.top_p))
        writer = self._writer(is_argmax, None if is_argmax else searched)
        return writer(z, np.roll(uniforms, len(prefix), axis=1), given, *numbers)

    def search(
        self, z: np.ndarray, config: DecodingConfig, prefix: Sequence[int] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """(codes, beams, time) token ids that begin with `prefix`, and (codes, beams) scores."""
        beams, room = config.beam or 1, self.decoder.sequence_length - len(prefix)
        step, (*fed, last) = self._beam_step(beams), list(prefix) or [PAD]
        options = (beams, config.length_penalty, config.beam_groups, config.diversity, last)
        found = []
        for part in np.array_split(z, min(len(z), len(z) * beams // BEAMS_AT_ONCE + 1)):
            carry, context = self._start(part)
            for word in fed:
                carry = step(context, carry, np.full(len(part), word, np.int32))[0]
            context = tree.map_structure(lambda rows: np.repeat(rows, beams, 0), context)
            found.append(beam_search(functools.partial(step, context), carry, room, *options))
        tokens, scores = (np.concatenate(parts) for parts in zip(*found, strict=True))
        lead = np.broadcast_to(np.array(prefix, np.int32), (*scores.shape, len(prefix)))
        return np.concatenate([lead, tokens], axis=2), scores

    def _compile(self, function: Callable[..., Tree]) -> Callable[..., Tree]:
        return backend.compiled(
            lambda *arrays: function(self.decoder.prepared(known_only=True), *arrays),
            self.decoder.variables,
        )

    def _compile_writer(self, is_argmax: bool, searched: int | None) -> Callable[..., Tree]:
        def run(
            decoder: Decoder, z: Tensor, uniforms: Tensor, prefix: Tensor, *numbers: Tensor
        ) -> Tensor:
            temperature, top_k, top_p = numbers
            if is_argmax:
                return write(decoder, z, uniforms, best_word, prefix=prefix)
            cut = functools.partial(
                sample_from_top, searched=searched or 0, top_k=top_k, top_p=top_p
            )
            return write(
                decoder, z, uniforms, cut if searched else sample_word, temperature, prefix
            )

        return self._compile(run)

    def _compile_beam_step(self, beams: int) -> Callable[..., Tree]:
        def step(decoder: Decoder, context: Tree, carry: Tree, words: Tensor) -> Tree:
            # A beam that has ended is fed the end token, and after that padding.
            is_start = ops.all(ops.equal(words, PAD))
            fed = decoder.step(State(carry, context), decoder.embed(words)).carry
            carry = tree.map_structure(functools.partial(ops.where, is_start), carry, fed)
            rows = backend.rows(ops.logical_or(words > END, is_start))
            outputs = rows.take(decoder.output(State(carry, context)))
            logits = decoder.logits(outputs, may_end=ops.logical_not(is_start))
            logits = ops.cast(logits, "float32")
            best = top_words(logits, min(beams, decoder.vocab_size))
            gains = rows.restore(ops.take_along_axis(ops.log_softmax(logits), best, axis=1))
            return carry, rows.restore(best), ops.where(gains < MASK_VALUE / 2, -np.inf, gains)

        return self._compile(step)
