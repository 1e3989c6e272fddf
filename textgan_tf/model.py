"""A trained model as people use it: text in, text out."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from textgan_tf import backend, registry
from textgan_tf.data.batches import Dataset, stream
from textgan_tf.data.labels import Wanted
from textgan_tf.data.sources import Examples
from textgan_tf.data.text import Text, is_among
from textgan_tf.decoding.inversion import Inverter
from textgan_tf.decoding.rule import Rule
from textgan_tf.decoding.writer import Writer
from textgan_tf.errors import TextGANError, UserError
from textgan_tf.run_folder import Record, RunFolder

CHUNK = 512
# --unique and --novel give up when this many samples in a row hold fewer than 1 in 500 to keep.
PATIENCE, FEWEST_KEPT = 20 * CHUNK, 20


class TextModel:
    folder: RunFolder

    def __init__(self, record: Record, train_hashes: np.ndarray) -> None:
        self.record, self.train_hashes = record, train_hashes
        self.name, self.config, self.vocabulary = record.model, record.config, record.vocabulary
        self.recipe = registry.find(record.model)
        self.networks = self.recipe.networks(record.config, record.vocabulary)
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
            codes = self._draw(stream(seed, "codes", chunk), count, label)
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
        return Rule.given(self.recipe.temperature, **decoding)

    def sample_codes(self, n: int, seed: int = 0, label: Wanted = None) -> np.ndarray:
        """`n` draws of z from the prior."""
        return self._draw(stream(seed, "codes", 0), n, label)

    def decode(
        self, codes: np.ndarray, seed: int = 0, prefix: str = "", **decoding: Any
    ) -> list[str]:
        """The sentence of each row of `codes`; by argmax unless `decoding` says otherwise."""
        codes, size = np.atleast_2d(np.asarray(codes, np.float32)), self.networks["prior"].code_size
        if codes.shape[1:] != (size,):
            raise UserError(f"codes must have the shape (n, {size}), not {codes.shape}")
        rule, rng = Rule.given(0.0, **decoding), stream(seed, "words", 0)
        parts = (codes[first : first + CHUNK] for first in range(0, len(codes), CHUNK))
        return [sentence for part in parts for sentence in self._write(part, rule, rng, prefix)]

    def beams(self, code: np.ndarray, beam: int, prefix: str = "", **decoding: Any) -> list[str]:
        """Every sentence that a beam search from one code ends with, the best first."""
        codes, rule = np.asarray(code, np.float32).reshape(1, -1), Rule(beam=beam, **decoding)
        tokens, scores = self._writer.search(codes, rule, self._prefix_ids(prefix))
        return self.vocabulary.decode(tokens[np.isfinite(scores)], prefix)

    def encode(self, sentences: str | Sequence[str], refine: bool = True) -> np.ndarray:
        """A code for each sentence: the encoder's, then refined until the generator fits it."""
        self._require_encoder()
        tokens = self.vocabulary.batch([sentences] if isinstance(sentences, str) else sentences)
        labels = self.vocabulary.labels
        usual_labels = np.asarray(labels.shares) @ labels.one_hot(labels.combinations)
        codes = [np.zeros((0, self.networks["prior"].code_size), np.float32)]
        for first in range(0, len(tokens), CHUNK):
            part = tokens[first : first + CHUNK]
            unlabelled = np.tile(usual_labels.astype(np.float32), (len(part), 1))
            guesses = np.concatenate([self._compiled("encoder")(part), unlabelled], 1)
            codes.append(self._invert(guesses, part) if refine else guesses)
        return np.concatenate(codes)

    def interpolate(
        self,
        first: str | None = None,
        second: str | None = None,
        steps: int = 10,
        seed: int = 0,
        labels: tuple[Wanted, Wanted] = (None, None),
    ) -> list[str]:
        """Decode a straight line between two sentences, or else two random codes with `labels`."""
        self._require_encoder()
        if steps < 2 or (first is None) != (second is None):
            raise UserError("interpolation takes two sentences or none, and at least 2 steps")
        if first is None or second is None:
            ends = [self.sample_codes(2, seed, label)[end] for end, label in enumerate(labels)]
        elif not first.strip() or not second.strip():
            raise UserError("cannot interpolate from an empty sentence")
        else:
            ends = list(self.encode([first, second]))
        return self.decode(np.linspace(ends[0], ends[1], steps))

    def features(self, text: Text, network: str = "encoder") -> np.ndarray:
        """What a network's CNN or RNN makes of each sentence. Long ones are cut to fit."""
        rows, read = self.vocabulary.encode(text), self._compiled(network, features=True)
        parts = np.array_split(np.arange(len(rows)), len(rows) // CHUNK + 1)
        return np.concatenate([read(rows.padded(part, self.vocabulary.width)) for part in parts])

    def likelihood(self, text: Text) -> dict[str, float]:
        """Perplexity, and for a VAE its bound, the ELBO and the KL; empty for other models.

        Unknown words count as one word, and sentences too long for the model are left out.
        """
        objective = self.recipe.stages(self.config)[0].objective(self.networks)
        if not objective.has_likelihood:
            return {}
        data = Dataset.of(Examples(text, np.zeros(len(text), int), {}), self.vocabulary).fitting()
        if not len(data):
            return {}
        measures = objective.validate(data) | {"likelihood_sentences": len(data)}
        return {name: float(value) for name, value in measures.items() if name != "loss"}

    def is_copied(self, sentences: Sequence[str]) -> np.ndarray:
        """Which sentences are in the training text."""
        return is_among(self._hashes(sentences), self.train_hashes)

    def _hashes(self, sentences: Sequence[str]) -> np.ndarray:
        return Text.from_lines(sentences, self.vocabulary.tokenizer).hashes

    def _require_encoder(self) -> None:
        if "encoder" not in self.networks:
            raise UserError(f"{self.name} has no meaning space; use an ae, a vae or a textgan")

    @functools.cached_property
    def _invert(self) -> Inverter:
        return Inverter(self.networks["generator"])

    def _compile(self, name: str, features: bool = False) -> Callable[[np.ndarray], np.ndarray]:
        network = self.networks[name]
        reader = getattr(network, "features", network) if features else network
        return backend.compiled(reader, network.variables)

    def _draw(self, rng: np.random.Generator, count: int, label: Wanted) -> np.ndarray:
        return self._compiled("prior")(self.networks["prior"].noise(rng, count, label))

    def _write(
        self, codes: np.ndarray, rule: Rule, rng: np.random.Generator, prefix: str
    ) -> list[str]:
        tokens = self._writer.write(codes, rule, rng, self._prefix_ids(prefix))
        return self.vocabulary.decode(tokens, prefix)

    def _prefix_ids(self, prefix: str) -> tuple[int, ...]:
        if not prefix:
            return ()
        ids = self.vocabulary.encode(Text.from_lines([prefix], self.vocabulary.tokenizer)).ids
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
