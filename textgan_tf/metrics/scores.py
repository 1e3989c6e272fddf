"""Every text score of one sample set, with the signature that says how it was computed."""

from typing import Any

import numpy as np

from textgan_tf import __version__
from textgan_tf.data.text import Tokens, digest, is_among
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.metrics import bleu
from textgan_tf.metrics.distributions import ms_jaccard
from textgan_tf.metrics.ngrams import count_ngrams

ORDERS = (2, 3, 4, 5)
JACCARD_ORDER = 4


class Comparison:
    """Samples set against references once, so that any subset is then scored at no cost."""

    def __init__(
        self, samples: Tokens, references: Tokens, train_hashes: np.ndarray | None
    ) -> None:
        self.samples, self.references = samples, references
        lengths = samples.rows.lengths
        orders = list(count_ngrams(samples, references, max(ORDERS)))
        self.matches = bleu.against_references(orders, lengths, references.rows.lengths)
        self.self_matches = bleu.against_each_other(orders, lengths)
        self.ms_jaccard = ms_jaccard(orders[:JACCARD_ORDER], len(samples), len(references))
        _, which, copies = np.unique(samples.hashes, return_inverse=True, return_counts=True)
        # Each of k copies counts 1/k, so that the mean is the distinct share.
        self.each = {"distinct": (lengths > 0) / copies[which], "length": lengths}
        if train_hashes is not None:
            self.each["copied"] = is_among(samples.hashes, train_hashes)

    def scores(self, level: str = "sentence", rows: np.ndarray | None = None) -> dict[str, float]:
        """The scores of `rows`. Diversity is always judged within the whole sample set."""
        rows = np.arange(len(self.samples)) if rows is None else rows
        matches, self_matches = self.matches.take(rows), self.self_matches.take(rows)
        return {
            **{f"bleu{n}": matches.bleu(n, level) for n in ORDERS},
            **{f"self_bleu{n}": self_matches.bleu(n) for n in ORDERS},
            "ms_jaccard": self.ms_jaccard,
            **{name: float(v[rows].sum() / max(len(rows), 1)) for name, v in self.each.items()},
        }

    def signature(self, tokenizer: ScoreTokenizer, level: str, **how_sampled: Any) -> str:
        parts = {
            "tokens": tokenizer,
            "bleu": level,
            "smoothing": "method1",
            "samples": len(self.samples),
            "references": len(self.references),
            "data": digest(np.sort(self.references.hashes)),
            "decoding": "unknown",
            "seed": "unknown",
            **how_sampled,
            "version": __version__,
        }
        return "|".join(f"{name}:{value}" for name, value in parts.items())
