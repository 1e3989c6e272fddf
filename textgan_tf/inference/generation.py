"""Writing sentences: from the prior, or from given latent codes."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import registry
from textgan_tf.config.options import checked
from textgan_tf.config.recipe import Networks
from textgan_tf.data import END
from textgan_tf.data.batches import stream
from textgan_tf.data.labels import Wanted
from textgan_tf.data.text import is_among
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.data.vocabulary import Sentences, as_text
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.errors import RanDry, UserError
from textgan_tf.inference.arguments import as_codes, as_count, as_prefix, as_seed
from textgan_tf.runs.folder import Hashes, RunFolder
from textgan_tf.runs.record import Record

CHUNK = 512  # sentences that are decoded together
# The filters give up when this many samples in a row hold fewer than 1 in 500 to keep.
PATIENCE, FEWEST_KEPT = 20 * CHUNK, 20
HOPELESS_SHARE = 0.95  # of sentences that reach the length limit


def chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[first : first + CHUNK] for first in range(0, len(rows), CHUNK))


class Generation:
    """The part of `TextModel` that writes."""

    folder: RunFolder

    def __init__(self, record: Record, hashes: Hashes, networks: Networks) -> None:
        self.record, self.hashes, self.networks = record, hashes, networks
        self.name, self.config, self.vocabulary = record.model, record.config, record.vocabulary
        self.recipe = registry.find(record.model)
        self.score_tokenizer = ScoreTokenizer.named(self.config.tokens, self.config.keep_case)
        self.stages: dict[str, dict[str, Any]] = {}  # each one's steps, and the step it kept
        self._sampler = Sampler(networks["generator"])
        self._compiled = functools.cache(self._compile)

    def generate(self, n: int = 10, **options: Any) -> list[str]:
        """`n` new sentences. See `stream` for the options."""
        return list(self.stream(n, **options))

    def stream(
        self,
        n: int = 10,
        *,
        seed: int | None = 0,
        prefix: str | None = "",
        label: Wanted = None,
        cluster: str | int | None = None,
        unique: bool = False,
        novel: bool = True,
        **decoding: Any,
    ) -> Iterator[str]:
        """Yield `n` sentences as they are written. One that hits the length limit is drawn again.

        Args:
            n: How many.
            seed: The same seed gives the same sentences; None takes a fresh one.
            prefix: What every sentence begins with.
            label: "VALUE", "COLUMN=VALUE", a list of those, or a dict.
            cluster: The name of one of `clusters()`.
            unique: Whether to leave out repeats.
            novel: Whether to leave out the lines that training read, held-out ones included.
            **decoding: `temperature`, `top_k`, `top_p`, `beam`, `length_penalty`, `beam_groups`
                and `diversity`, as in `generate.py --help`.

        Raises:
            TextGANError: When `unique` or `novel` lets next to nothing through.
        """
        n, seed, prefix = as_count("n", n), as_seed(seed), as_prefix(prefix)
        unique, novel = checked("unique", unique, bool), checked("novel", novel, bool)
        config, size = self.decoding_config(**decoding), 1 << (n + n // 4 + 8).bit_length()
        self.sample_codes(0, seed, label, cluster)  # checks these now, not at the first sentence
        self._prefix_ids(prefix)
        drafts = self._drafts(min(size, CHUNK), seed, prefix, label, cluster, config)
        return self._filtered(drafts, n, unique, novel)

    def examples(self, n: int, **options: Any) -> list[str]:
        """As `generate`, but fewer than `n` if the model cannot write that many new sentences."""
        found: list[str] = []
        with contextlib.suppress(RanDry):
            for sentence in self.stream(n, **options):
                found.append(sentence)
        return found

    def sample(self, n: int, seed: int | None = 0, **decoding: Any) -> list[str]:
        """As `generate`, with nothing left out: not even a sentence that hits the length limit."""
        decoding["temperature"] = self.decoding_config(**decoding).temperature
        return self.decode(self.sample_codes(n, seed := as_seed(seed)), seed, **decoding)

    def decoding_config(self, **decoding: Any) -> DecodingConfig:
        """How `generate` would decode under these options."""
        # A pretrained generator's code holds a gist, and leaves the wording to chance.
        own = 1.0 if self.config.pretrained else registry.find(self.record.root.model).temperature
        return DecodingConfig.given(own, **decoding)

    def sample_codes(
        self, n: int, seed: int | None = 0, label: Wanted = None, cluster: str | int | None = None
    ) -> np.ndarray:
        """(n, latent_size): draws of z from the prior."""
        return self._draw(stream(as_seed(seed), "codes", 0), as_count("n", n), label, cluster)

    def decode(
        self, codes: Any, seed: int | None = 0, prefix: str | None = "", **decoding: Any
    ) -> list[str]:
        """The sentence of each row of (n, latent_size) `codes`; by argmax, unless told otherwise.

        Nothing is filtered. A sentence that hits the length limit ends in an ellipsis.
        """
        self._require_prior()
        codes, prefix = as_codes(codes, self.networks["prior"].latent_size), as_prefix(prefix)
        config, rng = DecodingConfig.given(0.0, **decoding), stream(as_seed(seed), "words", 0)
        written = (self._write(part, config, rng, prefix) for part in chunks(codes))
        return [line for tokens in written for line in self.vocabulary.decode(tokens, prefix)]

    def beams(self, code: Any, beam: int, prefix: str | None = "", **decoding: Any) -> list[str]:
        """Every sentence that a beam search from one latent code ends with, the best first."""
        self._require_prior()
        codes, prefix = as_codes(code, self.networks["prior"].latent_size), as_prefix(prefix)
        if len(codes) != 1:
            raise UserError(f"beams() takes one code, not {len(codes)}")
        config = DecodingConfig.given(0.0, beam=as_count("beam", beam, 1), **decoding)
        tokens, scores = self._sampler.search(codes, config, self._prefix_ids(prefix))
        return self.vocabulary.decode(tokens[np.isfinite(scores)], prefix)

    def is_copied(self, sentences: Sentences) -> np.ndarray:
        """Whether each sentence is in the training text."""
        return is_among(self._hashes_of(sentences), self.hashes.train)

    def was_read(self, sentences: Sentences) -> np.ndarray:
        """Whether each sentence is in the training, validation or test text."""
        return is_among(self._hashes_of(sentences), self.hashes.read)

    def _drafts(
        self, size: int, seed: int, prefix: str, label: Wanted, cluster: Any, config: DecodingConfig
    ) -> Iterator[tuple[int, list[str]]]:
        """Endless: how many sentences were just written, and those of them that came to an end."""
        for chunk in itertools.count():
            codes, words, cut = stream(seed, "codes", chunk), stream(seed, "words", chunk), []
            for _ in range(CHUNK // size):
                tokens = self._write(self._draw(codes, size, label, cluster), config, words, prefix)
                lines = np.array(self.vocabulary.decode(tokens, prefix), object)
                is_whole = (tokens == END).any(axis=1)
                cut += lines[~is_whole].tolist()
                yield size, list(filter(None, lines[is_whole]))
            if len(cut) > HOPELESS_SHARE * CHUNK:  # show what it writes, marked as cut
                yield 0, cut

    def _filtered(
        self, drafts: Iterator[tuple[int, list[str]]], n: int, unique: bool, novel: bool
    ) -> Iterator[str]:
        seen: set[int] = set()
        given = tried = kept = copies = 0
        while given < n:
            count, sentences = next(drafts)
            if unique or novel:
                hashes, passed = self._hashes_of(sentences), []
                is_copy = is_among(hashes, self.hashes.read) & novel
                for sentence, key, leave_out in zip(
                    sentences, hashes.tolist(), is_copy, strict=True
                ):
                    if not leave_out and key not in seen:
                        passed.append(sentence)
                        seen.update([key] * unique)
                sentences, copies = passed, copies + int(is_copy.sum())
            yield from sentences[: n - given]
            given, tried, kept = given + len(sentences), tried + count, kept + len(sentences)
            if kept >= FEWEST_KEPT:
                tried = kept = copies = 0
            elif given < n and tried >= PATIENCE:
                raise RanDry(f"found only {given:,} of {n:,} sentences: {_why_dry(copies / tried)}")

    def _hashes_of(self, sentences: Sentences) -> np.ndarray:
        return self.score_tokenizer(as_text(sentences)).hashes

    def _require_prior(self) -> None:
        if self.vocabulary.inputs is not None:
            raise UserError(
                f"{self.name} answers sentences: pass --input FILE, or in Python call rewrite()"
            )

    def _compile(self, name: str, features: bool = False) -> Callable[..., np.ndarray]:
        network = self.networks[name]
        part = getattr(network, "features", network) if features else network
        return backend.compiled(part, network.variables)

    def _draw(
        self, rng: np.random.Generator, count: int, label: Wanted, cluster: Any
    ) -> np.ndarray:
        self._require_prior()
        prior = self.networks["prior"]
        noise = rng.random((count, prior.noise_size), np.float32)
        combinations = self.vocabulary.labels.draw(noise[:, 0], label).astype(np.int32)
        if cluster is not None:
            noise[:, 1] = prior.hierarchy().within(str(cluster), noise[:, 1])
        if not count:
            return np.zeros((0, prior.latent_size), np.float32)
        return self._compiled("prior")(noise, combinations)

    def _write(
        self, z: np.ndarray, config: DecodingConfig, rng: np.random.Generator, prefix: str
    ) -> np.ndarray:
        uniforms = rng.random((len(z), self.vocabulary.sequence_length), np.float32)
        return self._sampler.write(z, config, uniforms, self._prefix_ids(prefix))

    def _prefix_ids(self, prefix: str) -> list[int]:
        ids = self.vocabulary.tokenizer.encode_prefix(prefix).tolist() if prefix else []
        if len(ids) > self.vocabulary.longest:
            raise UserError(
                f"--prefix is longer than this model's {self.vocabulary.longest} tokens"
            )
        return ids


def _why_dry(copied_share: float) -> str:
    if copied_share > 0.5:
        return (
            "nearly all that the model writes is a line of your own text. Pass --no-novel"
            " (novel=False) to allow those, sample with a higher --temperature, or train on more"
        )
    return (
        "the model now repeats itself. Ask for fewer, drop --unique, or sample with a higher"
        " --temperature"
    )
