"""The paper's claims, each checked against a table of our own."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textgan_tf import backend
from textgan_tf.data.examples import Examples
from textgan_tf.data.text import Text, Tokens
from textgan_tf.evaluation.protocol import NOISE, Protocol
from textgan_tf.evaluation.report.tables import COLUMNS
from textgan_tf.metrics.distributions import bootstrap_error, covariance

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "within noise"
MAIN = "textgan_mmd"  # the paper's "textGAN", where it names no form
KERNEL_FORMS = ("textgan_cm", MAIN, "textgan_mmd_l")
TEXTGANS = ("textgan_mm", *KERNEL_FORMS)
# From the worst rows to the best, as in the paper's Table 1.
BLEU_ORDER = (("ae",), ("vae",), ("seqgan",), ("textgan_mm",), KERNEL_FORMS)
KDE_ORDER = (("ae",), ("seqgan",), ("vae",), ("textgan_mm",), KERNEL_FORMS)
SENTENCES, WALKS, WALK_STEPS = 2000, 100, 10
MATCHED = 0.9  # the correlation from which moments count as matched
NEAR_VERDICT = (0.025, 0.1)  # within a factor of two of the paper's 0.05
TYPICAL_RATIO, TYPICAL_COUNT = 20, 20  # of a word that marks one source's style
_PAIRS = ("()", "[]", "“”")


class Claim(NamedTuple):
    claim: str
    verdict: str
    figure: str


def verdict(*gaps: tuple[float, float]) -> str:
    """From differences that the claim says are all positive, with their standard errors."""
    if any(gap < -NOISE * error for gap, error in gaps):
        return FAILS
    return HOLDS if all(gap > NOISE * error for gap, error in gaps) else UNCLEAR


@dataclass(frozen=True)
class Claims:
    """A claim is left out if the table lacks a row that it needs."""

    result: Mapping[str, Any]  # with the table's "rows" and their "errors"
    models: Mapping[str, "TextModel"]
    sentences: Mapping[str, list[str]]  # of each row, "real" included
    protocol: Protocol
    training: Examples

    def __iter__(self) -> Iterator[Claim]:
        yield from self._order("Every TextGAN beats the AE on BLEU-2", "bleu2", ["ae"], TEXTGANS)
        for measure in ("bleu2", "bleu3", "bleu4"):
            claim = f"On {COLUMNS[measure].title}: AE, VAE, SeqGAN, MM, then the other TextGANs"
            yield from self._order(claim, measure, *BLEU_ORDER)
        claim = "On KDE: AE, SeqGAN, VAE, MM, then the other TextGANs"
        yield from self._order(claim, "kde", *KDE_ORDER, sign=-1)
        for name, short, measure in (("textgan_mmd_l", "MMD-L", "bleu2"), (MAIN, "MMD", "bleu4")):
            claim = f"{short} is the best TextGAN on {COLUMNS[measure].title}"
            yield from self._order(claim, measure, [n for n in TEXTGANS if n != name], [name])
        yield from self._order(
            "CM's sentences are shorter than MMD's", "length", *zip(KERNEL_FORMS[:2])
        )
        claim = "TextGAN collapses less than under the standard GAN loss"
        yield from self._order(claim, "self_bleu4", ["gan"], [MAIN], sign=-1, also="distinct")
        if MAIN in self.models:
            yield from self._moments()
            yield self._discriminator()
            yield from self._interpolation()
            yield from self._brackets()
            yield from self._styles()

    def _order(
        self, claim: str, measure: str, *ranks: Sequence[str], sign: int = 1, also: str = ""
    ) -> Iterator[Claim]:
        """That each row of a later rank has a higher `sign` x `measure` than each of an earlier."""
        rows, errors = self.result["rows"], self.result["errors"]
        names = list(itertools.chain(*ranks))
        if not set(names) <= set(rows):
            return
        means = {name: rows[name][measure]["mean"] for name in names}
        gaps = [
            (sign * (means[b] - means[a]), np.hypot(errors[a][measure], errors[b][measure]))
            for lower, higher in itertools.combinations(ranks, 2)
            for a, b in itertools.product(lower, higher)
        ]
        names.sort(key=lambda name: sign * means[name])
        figures = (
            f"{COLUMNS[m].title}: "
            + ", ".join(f"{n} {rows[n][m]['mean']:.{COLUMNS[m].digits}f}" for n in names)
            for m in filter(None, (measure, also))
        )
        yield Claim(claim, verdict(*gaps), "; ".join(figures))

    def _moments(self) -> Iterator[Claim]:
        texts = (
            self.protocol.references.text.spread(SENTENCES),
            self._text(MAIN),
            self._text("real"),
        )
        real, fake, other = (self.models[MAIN].features(text, "discriminator") for text in texts)
        upper = np.triu_indices(real.shape[1])
        moments = {"means": lambda x: x.mean(axis=0), "covariances": lambda x: covariance(x)[upper]}
        for name, moment in moments.items():

            def agreement(features: np.ndarray, moment: Any = moment) -> float:
                return float(np.nan_to_num(np.corrcoef(moment(real), moment(features))[0, 1]))

            with np.errstate(invalid="ignore", divide="ignore"):
                error = bootstrap_error(lambda rows: agreement(fake[rows]), len(fake))
                ours, ceiling = agreement(fake), agreement(other)
            yield Claim(
                f"The {name} of D's features match (a correlation above {MATCHED})",
                verdict((ours - MATCHED, error)),
                f"{ours:.3f}; other real sentences {ceiling:.3f}",
            )

    def _discriminator(self) -> Claim:
        model = self.models[MAIN]
        network = model.networks["discriminator"]
        classify = backend.compiled(network, network.variables)
        fake, real = (classify(model.vocabulary.batch(self._text(n))) for n in (MAIN, "real"))
        (mean, error), (low, high) = _mean(fake), NEAR_VERDICT
        return Claim(
            f"D gives generated sentences a probability near 0.05 ({low} to {high})",
            verdict((mean - low, error), (high - mean, error)),
            f"{mean:.3f}; real sentences {real.mean():.3f}",
        )

    def _interpolation(self) -> Iterator[Claim]:
        if "ae" not in self.models:
            return
        (ours, error), (theirs, their_error) = (
            _mean(smoothness(self._walks(self.models[name]))) for name in (MAIN, "ae")
        )
        yield Claim(
            "TextGAN interpolates more smoothly than the AE",
            verdict((ours - theirs, np.hypot(error, their_error))),
            f"Neighbours' share of words, less the two ends': {ours:.3f}; ae {theirs:.3f}",
        )

    def _walks(self, model: "TextModel") -> list[list[set[str]]]:
        starts, ends = np.split(model.sample_codes(2 * WALKS, self.protocol.seed), 2)
        lines = model.decode(np.concatenate(np.linspace(starts, ends, WALK_STEPS, axis=1)))
        words = list(map(set, self.protocol.tokenizer(Text.from_lines(lines)).sentences()))
        return [words[first : first + WALK_STEPS] for first in range(0, len(words), WALK_STEPS)]

    def _brackets(self) -> Iterator[Claim]:
        fake, real = (are_balanced(self.sentences[name]) for name in (MAIN, "real"))
        claim = "Brackets and quotation marks are mostly matched"
        if len(fake) > 1 and len(real):
            mean, error = _mean(fake)
            figure = f"{mean:.0%} of the {len(fake):,} samples with any; real {real.mean():.0%}"
            yield Claim(claim, verdict((mean - 0.5, error)), figure)
        elif len(real):
            yield Claim(claim, FAILS, f"It writes next to none; {len(real):,} real sentences do")

    def _styles(self) -> Iterator[Claim]:
        if not self.training.groups.any():
            return
        tokenize = self.protocol.tokenizer
        owners = typical_words(tokenize(self.training.text), self.training.groups)
        (ours, error), (real, real_error) = (
            _mean(
                [len({owners[w] for w in words if w in owners}) > 1 for words in text.sentences()]
            )
            for text in (tokenize(Text.from_lines(self.sentences[n])) for n in (MAIN, "real"))
        )
        yield Claim(
            "Sentences mix the styles of the sources",
            verdict((ours - real, np.hypot(error, real_error))),
            f"{ours:.1%} hold words typical of two sources; real {real:.1%}",
        )

    def _text(self, row: str) -> Text:
        return Text.from_lines(self.sentences[row][:SENTENCES])


def smoothness(walks: list[list[set[str]]]) -> list[float]:
    """How much more of their words each walk's neighbours share than its two ends do.

    So a model that always writes the same sentence scores 0.
    """

    def shared(left: set[str], right: set[str]) -> float:
        return len(left & right) / max(len(left | right), 1)

    return [
        float(np.mean(list(map(shared, walk, walk[1:])))) - shared(walk[0], walk[-1])
        for walk in walks
    ]


def are_balanced(sentences: list[str]) -> np.ndarray:
    """For each sentence with a bracket or a double quotation mark: whether they all pair up."""

    def pairs_up(line: str, pair: str) -> bool:
        depths = np.cumsum([0, *(1 if c == pair[0] else -1 for c in line if c in pair)])
        return depths.min() == 0 == depths[-1]

    marked = [line for line in sentences if set(line) & set('"'.join(_PAIRS))]
    return np.array(
        [line.count('"') % 2 == 0 and all(pairs_up(line, p) for p in _PAIRS) for line in marked]
    )


def typical_words(text: Tokens, groups: np.ndarray) -> dict[str, int]:
    """The source of each word that is far commoner there than in the others."""
    counts = np.stack([text.take(groups == group).counts() for group in np.unique(groups)])
    rates = np.sort(by_source := counts / counts.sum(axis=1, keepdims=True), axis=0)
    is_typical = (rates[-1] >= TYPICAL_RATIO * rates[-2]) & (counts.max(axis=0) >= TYPICAL_COUNT)
    owners = zip(text.words, by_source.argmax(axis=0).tolist(), strict=True)
    return {word: owner for word, owner in itertools.compress(owners, is_typical) if word.isalpha()}


def _mean(values: Any) -> tuple[float, float]:
    """With its standard error."""
    return float(np.mean(values)), float(np.std(values) / np.sqrt(len(values)))
