"""A row of results: one sample set, which feeds every column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf.data.pairs import Pairs
from textgan_tf.data.text import Text, digest
from textgan_tf.data.tokenize import Tokenizer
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

    tokenizer: Tokenizer
    references: Text
    count: int
    level: str
    seed: int = 0
    space: FeatureSpace | None = None
    pairs: Pairs | None = None  # the inputs that the references answer

    def score(self, samples: Text, train_hashes: np.ndarray | None, **how_sampled: Any) -> Row:
        comparison, whole = Comparison(samples, self.references, train_hashes), {}
        if self.space and len(samples):
            features = self.space.model.features(samples)
            comparison.each["kde"] = self.space.parzen.negative_log_likelihood(features)
            whole["frechet"] = frechet_distance(self.space.real, features)
            how_sampled |= {"features": self.space.name, "ridge": RIDGE}
        signature = comparison.signature(self.tokenizer, self.level, **how_sampled)
        return Row(comparison, self.level, signature, whole)

    def score_model(self, model: "TextModel", **decoding: Any) -> Row:
        how: dict[str, Any] = {"decoding": model.rule(**decoding), "seed": self.seed}
        how["precision"] = model.networks["generator"].precision
        whole = {}
        if self.pairs is None:
            sentences = model.generate(self.count, seed=self.seed, **decoding)
        else:
            pairs = self.pairs.first(self.count)
            sentences = model.rewrite(pairs.inputs, seed=self.seed, **decoding)
            whole["sacrebleu"], signature = paired_bleu(sentences, pairs.references, self.tokenizer)
            how["sacrebleu"] = signature.replace("|", ",").replace(":", "=")
        row = self.score(Text.from_lines(sentences, self.tokenizer), None, **how)
        row.whole |= whole
        # Copies are found in the model's own tokens, which are what its hashes are of.
        row.comparison.each["copied"] = model.is_copied(sentences)
        if not decoding and self.tokenizer == model.vocabulary.tokenizer:
            row.whole |= model.likelihood(self.references, self.pairs)
        row.sentences = sentences
        return row
