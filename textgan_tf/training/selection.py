"""The rule that picks a checkpoint from its samples."""

import numpy as np

from textgan_tf.data.corpus import Corpus, equal_shares
from textgan_tf.data.text import Text, is_among
from textgan_tf.metrics.scores import Comparison

MOST_REFERENCES = 10_000


class SampleJudge:
    """score = sqrt(BLEU-4 x MS-Jaccard) x freshness, against the validation text.

    Freshness is the share of samples that are neither repeats nor training sentences, over that
    same share of the validation text, at most 1. So repeating or copying scores near 0, unless
    the real text does as much.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.tokenizer = corpus.vocabulary.tokenizer
        self.train_hashes = corpus.train_hashes
        self.references = equal_shares(corpus.splits["valid"], MOST_REFERENCES).text

    def __call__(self, sentences: list[str]) -> dict[str, float]:
        samples = Text.from_lines(sentences, self.tokenizer)
        scores = Comparison(samples, self.references, self.train_hashes).scores()
        expected = self._fresh_share(self.references.hashes[: len(samples)])
        freshness = min(self._fresh_share(samples.hashes) / expected, 1) if expected else 1
        score = np.sqrt(scores["bleu4"] * scores["ms_jaccard"]) * freshness
        shown = ("bleu2", "bleu4", "self_bleu4", "ms_jaccard", "distinct", "copied", "length")
        return {name: scores[name] for name in shown} | {"score": float(score)}

    def _fresh_share(self, hashes: np.ndarray) -> float:
        return float(np.sum(~is_among(np.unique(hashes), self.train_hashes)) / len(hashes))
