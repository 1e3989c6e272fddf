"""How a table is scored. In each row, one set of samples feeds every column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf.data.examples import Examples
from textgan_tf.data.text import Text, Tokens, digest
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.errors import UserError
from textgan_tf.metrics.distributions import RIDGE, Parzen, frechet_distance
from textgan_tf.metrics.paired import paired_bleu
from textgan_tf.metrics.scores import Comparison

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

ROUNDS = 10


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
    comparison: Comparison
    level: str
    signature: str
    whole: dict[str, float] = field(default_factory=dict)  # measures that have no rounds
    sentences: list[str] = field(default_factory=list)

    def scores(self, rows: np.ndarray | None = None) -> dict[str, float]:
        return self.comparison.scores(self.level, rows) | self.whole

    def rounds(self) -> list[dict[str, float]]:
        count = len(self.comparison.samples)
        return [self.scores(rows) for rows in np.array_split(np.arange(count), min(ROUNDS, count))]


def summarise(seeds: Sequence[Row]) -> dict[str, dict[str, float]]:
    """Each measure's mean and deviation over all the rounds of all the seeds."""
    rounds = [scores for row in seeds for scores in row.rounds()]
    columns = {name: [scores[name] for scores in rounds] for name in rounds[0]}
    return {
        name: {"mean": float(np.mean(values)), "std": round(float(np.std(values)), 12)}
        for name, values in columns.items()
    }


@dataclass(frozen=True)
class Protocol:
    """What is the same for all the rows of a table."""

    tokenizer: ScoreTokenizer
    references: Examples  # with their inputs, for pairs
    count: int
    level: str
    seed: int = 0
    space: FeatureSpace | None = None

    @cached_property
    def reference_tokens(self) -> Tokens:
        return self.tokenizer(self.references.text)

    def score(self, samples: Text, train_hashes: np.ndarray | None, **how_sampled: Any) -> Row:
        comparison = Comparison(self.tokenizer(samples), self.reference_tokens, train_hashes)
        whole = {}
        if self.space:
            features = self.space.model.features(samples)
            comparison.each["kde"] = self.space.parzen.negative_log_likelihood(features)
            whole["frechet"] = frechet_distance(self.space.real, features)
            how_sampled |= {"features": self.space.name, "ridge": RIDGE}
        signature = comparison.signature(self.tokenizer, self.level, **how_sampled)
        return Row(comparison, self.level, signature, whole)

    def score_model(self, model: "TextModel", **decoding: Any) -> Row:
        """Its samples are not filtered, or the copied share would mean nothing."""
        how: dict[str, Any] = {"decoding": model.decoding_config(**decoding), "seed": self.seed}
        how["precision"] = model.networks["generator"].precision
        whole, real = {}, self.references
        if real.inputs is None:
            sentences = model.generate(self.count, seed=self.seed, novel=False, **decoding)
        else:
            pairs = real.first(self.count)
            sentences = model.rewrite(pairs.inputs or [], seed=self.seed, **decoding)
            whole["sacrebleu"], signature = paired_bleu(
                sentences, pairs.text.lines(), self.tokenizer
            )
            how["sacrebleu"] = signature.replace("|", ",").replace(":", "=")
        samples = Text.from_lines(sentences)
        row = self.score(samples, None, **how)
        row.whole |= whole
        # Copies are found in the model's own score tokens, which are what its hashes are of.
        row.comparison.each["copied"] = model.is_copied(samples)
        if not decoding and self.tokenizer == model.score_tokenizer:
            row.whole |= model.likelihood(real.text, real.inputs)
        row.sentences = sentences
        return row

    def is_users_own(self, model: "TextModel", sentences: list[str]) -> np.ndarray:
        """Which of a model's sentences are lines that it read, or references. Reports hold none."""
        hashes = self.tokenizer(Text.from_lines(sentences)).hashes
        return model.was_read(sentences) | np.isin(hashes, self.reference_tokens.hashes)
