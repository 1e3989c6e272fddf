"""The scores that pick a checkpoint from its samples."""

import functools

import numpy as np

from textgan_tf.data.corpus import Corpus
from textgan_tf.data.text import Text, Tokens, is_among
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.inference.model import TextModel
from textgan_tf.metrics.paired import paired_bleu
from textgan_tf.metrics.scores import Comparison

MOST_REFERENCES = 10_000


class SampleMonitor:
    """score = MS-Jaccard against the validation text x variety x freshness.

    Variety is 1 - self-BLEU-4. Freshness is the share of sentences that are neither repeats nor
    training sentences. Both are relative to what real validation text scores, and count at most 1:
    so repeating or copying scores near 0, unless the real text does as much.
    """

    def __init__(self, corpus: Corpus, tokenizer: ScoreTokenizer) -> None:
        self.tokenizer, self.train_hashes = tokenizer, corpus.train_hashes
        held_out = corpus.splits["valid"].sample(MOST_REFERENCES, corpus.train.equal_shares)
        self.references = tokenizer(held_out.text)
        self._real_factors = functools.cache(self._factors_of_real_text)

    def samples(self, model: TextModel, count: int, seed: int) -> list[str]:
        return model.sample(count, seed)

    def examples(self, model: TextModel, count: int) -> list[str]:
        """What `generate.py` would print."""
        return model.examples(count)

    def __call__(self, sentences: list[str]) -> dict[str, float]:
        samples = self.tokenizer(Text.from_lines(sentences))
        scores = Comparison(samples, self.references, self.train_hashes).scores()
        score = scores["ms_jaccard"]
        factors = self._factors(samples, scores), self._real_factors(len(samples))
        for ours, real in zip(*factors, strict=True):
            score *= min(ours / real, 1) if real > 1e-6 else 1
        shown = ("bleu2", "bleu4", "self_bleu4", "ms_jaccard", "distinct", "copied", "length")
        return {name: scores[name] for name in shown} | {"score": score}

    def _factors(self, text: Tokens, scores: dict[str, float]) -> tuple[float, float]:
        fresh = np.sum(~is_among(np.unique(text.hashes), self.train_hashes))
        return 1 - scores["self_bleu4"], float(fresh / len(text))

    def _factors_of_real_text(self, count: int) -> tuple[float, float]:
        real = self.references.take(np.arange(min(count, len(self.references))))
        return self._factors(real, Comparison(real, real, None).scores())


class PairMonitor:
    """score = sacreBLEU of the answers to the validation inputs that fit the model."""

    def __init__(self, corpus: Corpus, tokenizer: ScoreTokenizer) -> None:
        pairs = corpus.splits["valid"].sample(MOST_REFERENCES, corpus.train.equal_shares)
        reading = corpus.vocabulary.inputs
        assert pairs.inputs is not None and reading is not None
        fits = reading.tokenizer.encode(pairs.inputs).lengths <= reading.longest
        self.pairs, self.tokenizer = pairs.take(fits) if fits.any() else pairs, tokenizer

    def samples(self, model: TextModel, count: int, seed: int) -> list[str]:
        return model.rewrite(self.pairs.first(count).inputs or [], seed=seed)

    def examples(self, model: TextModel, count: int) -> list[str]:
        """Its answers, less those that are lines of the user's own."""
        return without_own_lines(model, self.samples(model, count, 0))

    def __call__(self, sentences: list[str]) -> dict[str, float]:
        references = self.pairs.first(len(sentences)).text.lines()
        return {"score": paired_bleu(sentences, references, self.tokenizer)[0]}


def without_own_lines(model: TextModel, sentences: list[str]) -> list[str]:
    return [
        line
        for line, is_own in zip(sentences, model.was_read(sentences), strict=True)
        if not is_own
    ]
