"""Writing sentences: from the prior, or from given codes."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import registry
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import stream
from textgan_tf.data.labels import Wanted
from textgan_tf.data.text import is_among
from textgan_tf.decoding.rule import Rule
from textgan_tf.decoding.writer import Writer
from textgan_tf.errors import TextGANError, UserError
from textgan_tf.runs.folder import Record, RunFolder

CHUNK = 512
# --unique and --novel give up when this many samples in a row hold fewer than 1 in 500 to keep.
PATIENCE, FEWEST_KEPT = 20 * CHUNK, 20


def chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[first : first + CHUNK] for first in range(0, len(rows), CHUNK))


def _networks_of(record: Record) -> Networks:
    build = registry.find(record.model).networks
    if record.base is None:
        return build(record.config, record.vocabulary)
    config = replace(record.base.config, precision=record.config.precision)
    return build(
        record.config, record.vocabulary, _networks_of(replace(record.base, config=config))
    )


class Writing:
    folder: RunFolder

    def __init__(self, record: Record, train_hashes: np.ndarray) -> None:
        self.record, self.train_hashes = record, train_hashes
        self.name, self.config, self.vocabulary = record.model, record.config, record.vocabulary
        self.recipe = registry.find(record.model)
        self.networks = _networks_of(record)
        self.stages: dict[str, dict[str, Any]] = {}  # each one's steps, and the step it kept
        self._writer = Writer(self.networks["generator"])
        self._compiled = functools.cache(self._compile)

    def generate(self, n: int = 10, **options: Any) -> list[str]:
        """`n` sentences; see `stream` for the options."""
        return list(self.stream(n, **options))

    def stream(
        self,
        n: int = 10,
        *,
        seed: int = 0,
        prefix: str = "",
        label: Wanted = None,
        cluster: str | int | None = None,
        unique: bool = False,
        novel: bool = False,
        **decoding: Any,
    ) -> Iterator[str]:
        """Yield `n` sentences as they are written. `decoding` takes the fields of `Rule`.

        `unique` leaves out repeats, and `novel` leaves out training sentences.
        """
        if n < 0 or seed < 0:
            raise UserError("-n and --seed must be at least 0")
        rule = self.rule(**decoding)
        seen: set[int] = set()
        given = tried = kept = 0
        for chunk in itertools.count():
            if given == n:
                return
            count = CHUNK if unique or novel else min(CHUNK, n - given)
            codes = self._draw(stream(seed, "codes", chunk), count, label, cluster)
            sentences = self._write(codes, rule, stream(seed, "words", chunk), prefix)
            if unique or novel:
                sentences = self._filter(sentences, seen if unique else None, novel)
            yield from sentences[: n - given]
            given = min(given + len(sentences), n)
            tried, kept = (tried + count, kept + len(sentences)) if kept < FEWEST_KEPT else (0, 0)
            if given < n and tried >= PATIENCE and kept < FEWEST_KEPT:
                raise TextGANError(
                    f"found only {given:,} of {n:,} sentences: the model now repeats itself or"
                    " its training text. Ask for fewer, or sample with a higher --temperature"
                )

    def rule(self, **decoding: Any) -> Rule:
        return Rule.given(registry.find(self.record.root.model).temperature, **decoding)

    def sample_codes(
        self, n: int, seed: int = 0, label: Wanted = None, cluster: str | int | None = None
    ) -> np.ndarray:
        """`n` draws of z from the prior."""
        return self._draw(stream(seed, "codes", 0), n, label, cluster)

    def decode(
        self, codes: np.ndarray, seed: int = 0, prefix: str = "", **decoding: Any
    ) -> list[str]:
        """The sentence of each row of `codes`; by argmax unless `decoding` says otherwise."""
        self._require_prior()
        codes, size = np.atleast_2d(np.asarray(codes, np.float32)), self.networks["prior"].code_size
        if codes.shape[1:] != (size,):
            raise UserError(f"codes must have the shape (n, {size}), not {codes.shape}")
        rule, rng = Rule.given(0.0, **decoding), stream(seed, "words", 0)
        return [line for part in chunks(codes) for line in self._write(part, rule, rng, prefix)]

    def beams(self, code: np.ndarray, beam: int, prefix: str = "", **decoding: Any) -> list[str]:
        """Every sentence that a beam search from one code ends with, the best first."""
        self._require_prior()
        codes, rule = np.asarray(code, np.float32).reshape(1, -1), Rule(beam=beam, **decoding)
        tokens, scores = self._writer.search(codes, rule, self._prefix_ids(prefix))
        return self.vocabulary.decode(tokens[np.isfinite(scores)], prefix)

    def is_copied(self, sentences: Sequence[str]) -> np.ndarray:
        """Which sentences are in the training text."""
        return is_among(self._hashes(sentences), self.train_hashes)

    def _hashes(self, sentences: Sequence[str]) -> np.ndarray:
        return self.vocabulary.text(sentences).hashes

    def _require_prior(self) -> None:
        if self.vocabulary.inputs is not None:
            raise UserError(
                f"{self.name} answers sentences: pass --input FILE, or in Python call rewrite()"
            )

    def _compile(self, name: str, features: bool = False) -> Callable[[np.ndarray], np.ndarray]:
        network = self.networks[name]
        reader = getattr(network, "features", network) if features else network
        return backend.compiled(reader, network.variables)

    def _draw(
        self, rng: np.random.Generator, count: int, label: Wanted, cluster: str | int | None
    ) -> np.ndarray:
        self._require_prior()
        prior = self.networks["prior"]
        noise = prior.noise(rng, count, label)
        if cluster is not None:
            noise[:, 1] = prior.hierarchy().within(str(cluster), noise[:, 1])
        return self._compiled("prior")(noise)

    def _write(
        self, codes: np.ndarray, rule: Rule, rng: np.random.Generator, prefix: str
    ) -> list[str]:
        tokens = self._writer.write(codes, rule, rng, self._prefix_ids(prefix))
        return self.vocabulary.decode(tokens, prefix)

    def _prefix_ids(self, prefix: str) -> tuple[int, ...]:
        if not prefix:
            return ()
        ids = self.vocabulary.encode(self.vocabulary.text(prefix)).ids
        if len(ids) > self.vocabulary.longest:
            raise UserError(
                f"--prefix is longer than this model's {self.vocabulary.longest} tokens"
            )
        return tuple(ids.tolist())

    def _filter(self, sentences: list[str], seen: set[int] | None, novel: bool) -> list[str]:
        hashes = self._hashes(sentences)
        copied = is_among(hashes, self.train_hashes) & novel
        kept = []
        for sentence, key, is_copy in zip(sentences, hashes.tolist(), copied, strict=True):
            if not is_copy and key not in (seen or ()):
                kept.append(sentence)
            if seen is not None:
                seen.add(key)
        return kept
