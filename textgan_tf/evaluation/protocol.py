"""How a table is scored. In each row, one set of samples feeds every column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf.data.examples import Examples
from textgan_tf.data.oracle import oracle_nll
from textgan_tf.data.text import Text, Tokens, digest
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.errors import UserError
from textgan_tf.evaluation.judge import Judge
from textgan_tf.metrics.copies import is_near_copy
from textgan_tf.metrics.distributions import RIDGE, Parzen, bootstrap_error, frechet_distance
from textgan_tf.metrics.paired import paired_bleu
from textgan_tf.metrics.scores import Comparison

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

ROUNDS = 10
NOISE = 2  # standard errors: a smaller difference is within noise
MOST_HELD_OUT = 10_000  # references whose own share of near copies is measured


class FeatureSpace:
    """One model's encoder, and the references as it sees them."""

    def __init__(self, model: "TextModel", references: Text) -> None:
        if "encoder" not in model.networks:
            raise UserError(f"--encoder needs a run that has one; {model.name} has none")
        self.model, self.real = model, model.features(references)
        self.parzen = Parzen(self.real)
        self.name = f"{model.name}-{digest(*model.networks['encoder'].get_weights())[:8]}"


@dataclass
class Row:
    comparison: Comparison | None  # None if it has only `whole` measures
    level: str = ""
    signature: str = ""
    whole: dict[str, float] = field(default_factory=dict)  # measures that have no rounds
    errors: dict[str, float] = field(default_factory=dict)  # the standard errors of some of those
    sentences: list[str] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)  # results that are in no table

    def add(self, measures: Mapping[str, tuple[float, float]]) -> None:
        for name, (value, error) in measures.items():
            self.whole[name], self.errors[name] = value, error

    def scores(self, rows: np.ndarray | None = None) -> dict[str, float]:
        return (self.comparison.scores(self.level, rows) if self.comparison else {}) | self.whole

    def rounds(self) -> list[dict[str, float]]:
        count = len(self.comparison.samples) if self.comparison else 1
        return [self.scores(rows) for rows in np.array_split(np.arange(count), min(ROUNDS, count))]


def summarise(seeds: Sequence[Row]) -> dict[str, dict[str, float]]:
    """Each measure's mean and deviation over all the rounds of all the seeds."""
    rounds = [scores for row in seeds for scores in row.rounds()]
    columns = {name: [s[name] for s in rounds if name in s] for name in rounds[0]}
    return {
        name: {"mean": float(np.mean(values)), "std": round(float(np.std(values)), 12)}
        for name, values in columns.items()
    }


def standard_errors(seeds: Sequence[Row]) -> dict[str, float]:
    """Of each mean in `summarise`: from sampling, or from the seeds' spread if that is more."""
    each, errors = [summarise([row]) for row in seeds], {}
    for name in each[0]:
        found = [(row, s[name]) for row, s in zip(seeds, each, strict=True) if name in s]
        sampling = [row.errors.get(name, s["std"] / np.sqrt(ROUNDS - 1)) for row, s in found]
        spread = np.std([s["mean"] for _, s in found], ddof=len(found) > 1)
        errors[name] = float(max(np.mean(sampling), spread) / np.sqrt(len(found)))
    return errors


@dataclass(frozen=True)
class Protocol:
    """What is the same for all the rows of a table."""

    tokenizer: ScoreTokenizer
    references: Examples  # with their inputs, for pairs
    count: int
    level: str
    seed: int = 0
    space: FeatureSpace | None = None
    judge: Judge | None = None
    has_oracle: bool = False  # whether the references are the oracle's
    wants_errors: bool = False  # whether to estimate those that take time
    keeps_unfinished: bool = False  # whether samples that hit the length limit count too

    @cached_property
    def reference_tokens(self) -> Tokens:
        return self.tokenizer(self.references.text)

    def score(self, samples: Text, training: Tokens | None = None, **how_sampled: Any) -> Row:
        """`training` is the text that copies are looked for in, as this protocol's tokens."""
        tokens = self.tokenizer(samples)
        hashes = None if training is None else np.unique(training.hashes)
        comparison = Comparison(tokens, self.reference_tokens, hashes)
        row = Row(comparison, self.level, sentences=samples.lines())
        if training is not None:
            comparison.each["near_copied"] = is_near_copy(tokens, training)
        if self.has_oracle:
            comparison.each["oracle_nll"] = oracle_nll(tokens)
        if space := self.space:
            features = space.model.features(samples)
            comparison.each["kde"] = space.parzen.negative_log_likelihood(features)
            row.whole["frechet"] = frechet_distance(space.real, features)
            if self.wants_errors:
                real = space.real[:: len(space.real) // MOST_HELD_OUT + 1]
                row.errors["frechet"] = bootstrap_error(
                    lambda rows: frechet_distance(real, features[rows]), len(features)
                )
            how_sampled |= {"features": space.name, "ridge": RIDGE}
        if self.judge:
            row.add(self.judge(samples))
            how_sampled["judge"] = self.judge
        row.signature = comparison.signature(self.tokenizer, self.level, **how_sampled)
        return row

    def score_model(
        self, model: "TextModel", training: Tokens | None = None, **decoding: Any
    ) -> Row:
        """Its samples are not filtered, or the copied share would mean nothing."""
        how: dict[str, Any] = {"decoding": model.decoding_config(**decoding), "seed": self.seed}
        how["precision"] = model.networks["generator"].precision
        whole, real = {}, self.references
        if self.keeps_unfinished:
            sentences, how["unfinished"] = model.sample(self.count, self.seed, **decoding), "kept"
        elif real.inputs is None:
            sentences = model.generate(self.count, seed=self.seed, novel=False, **decoding)
        else:
            pairs = real.first(self.count)
            sentences = model.rewrite(pairs.inputs or [], seed=self.seed, **decoding)
            whole["sacrebleu"], signature = paired_bleu(
                sentences, pairs.text.lines(), self.tokenizer
            )
            how["sacrebleu"] = signature.replace("|", ",").replace(":", "=")
        samples = Text.from_lines(sentences)
        row = self.score(samples, training, **how)
        assert row.comparison
        row.whole |= whole
        # Copies are found in the model's own score tokens, which are what its hashes are of.
        row.comparison.each["copied"] = model.is_copied(samples)
        if not decoding and self.tokenizer == model.score_tokenizer:
            row.whole |= model.likelihood(real.text, real.inputs)
        return row

    def score_references(self, training: Tokens | None, *other_real_text: Text | None) -> Row:
        """What real text scores, by the measures that the references can be held to themselves."""
        row, held_out = Row(None), self.reference_tokens.spread(MOST_HELD_OUT)
        if training is not None:
            row.whole["near_copied"] = float(is_near_copy(held_out, training).mean())
        if self.has_oracle:
            row.whole["oracle_nll"] = float(oracle_nll(held_out).mean())
        if self.judge:
            row.add(self.judge.on_real_text(*other_real_text))
        return row

    def is_users_own(self, model: "TextModel | None", sentences: list[str]) -> np.ndarray:
        """Which of a model's sentences are lines that it read, or references. Reports hold none."""
        hashes = self.tokenizer(Text.from_lines(sentences)).hashes
        was_read = False if model is None else model.was_read(sentences)
        return was_read | np.isin(hashes, self.reference_tokens.hashes)
