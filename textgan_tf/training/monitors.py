"""The rules that pick a checkpoint from its samples."""

import functools

import numpy as np

from textgan_tf.data.corpus import Corpus, equal_shares
from textgan_tf.data.text import Text, is_among
from textgan_tf.inference.model import TextModel
from textgan_tf.metrics.paired import paired_bleu
from textgan_tf.metrics.scores import Comparison

MOST_REFERENCES = 10_000


class SampleJudge:
    """score = MS-Jaccard against the validation text x variety x freshness.

    Variety is 1 - self-BLEU-4. Freshness is the share of sentences that are neither repeats nor
    training sentences. Each is divided by that of the validation text, and counts at most 1: so
    repeating or copying scores near 0, unless the real text does as much.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.tokenizer = corpus.vocabulary.tokenizer
        self.train_hashes = corpus.train_hashes
        self.references = equal_shares(corpus.splits["valid"], MOST_REFERENCES).text
        self._real_factors = functools.cache(self._factors_of_real_text)

    def samples(self, model: TextModel, count: int, seed: int) -> list[str]:
        return model.generate(count, seed=seed)

    def __call__(self, sentences: list[str]) -> dict[str, float]:
        samples = Text.from_lines(sentences, self.tokenizer)
        scores = Comparison(samples, self.references, self.train_hashes).scores()
        score = scores["ms_jaccard"]
        factors = self._factors(samples, scores), self._real_factors(len(samples))
        for ours, real in zip(*factors, strict=True):
            score *= min(ours / real, 1) if real > 1e-6 else 1
        shown = ("bleu2", "bleu4", "self_bleu4", "ms_jaccard", "distinct", "copied", "length")
        return {name: scores[name] for name in shown} | {"score": score}

    def _factors(self, text: Text, scores: dict[str, float]) -> tuple[float, float]:
        fresh = np.sum(~is_among(np.unique(text.hashes), self.train_hashes))
        return 1 - scores["self_bleu4"], float(fresh / len(text))

    def _factors_of_real_text(self, count: int) -> tuple[float, float]:
        real = self.references.take(np.arange(min(count, len(self.references))))
        return self._factors(real, Comparison(real, real, None).scores())


class PairJudge:
    """score = sacreBLEU of the answers to the validation inputs that fit the model."""

    def __init__(self, corpus: Corpus) -> None:
        pairs = equal_shares(corpus.splits["valid"], MOST_REFERENCES).pairs
        reading = corpus.vocabulary.inputs
        assert pairs is not None and reading is not None
        fits = reading.encode(pairs.inputs).lengths <= reading.longest
        self.pairs, self.tokenizer = pairs.take(fits) if fits.any() else pairs, reading.tokenizer

    def samples(self, model: TextModel, count: int, seed: int) -> list[str]:
        return model.rewrite(self.pairs.first(count).inputs, seed=seed)

    def __call__(self, sentences: list[str]) -> dict[str, float]:
        references = self.pairs.first(len(sentences)).references
        return {"score": paired_bleu(sentences, references, self.tokenizer)[0]}
