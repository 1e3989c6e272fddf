"""Did it help? A classifier's accuracy when fitted to real rows, to generated ones, and to both."""

import math
from typing import Any

import numpy as np

from textgan_tf.console import say
from textgan_tf.data.examples import Examples
from textgan_tf.data.labels import Labels
from textgan_tf.data.text import Text
from textgan_tf.evaluation.protocol import NOISE, Protocol, Row
from textgan_tf.inference.label_classifier import LabelClassifier
from textgan_tf.inference.model import TextModel
from textgan_tf.inference.row_writer import RowWriter

SEEDS, AGREEMENT_SAMPLES = 3, 3000
ROWS_A_LABEL, FEWEST_ROWS, MOST_ROWS = 50, 1000, 10_000  # generated, unless the user says
MOST_REAL_ROWS = 50_000
WORST = 5
VAGUE = 0.02  # a change in accuracy that ought to be possible to see
Table = tuple[list[str], np.ndarray]  # sentences, and the combination of labels of each


def score_labels(
    row: Row,
    model: TextModel,
    protocol: Protocol,
    train: Examples | None,
    per_label: int | None,
    **decoding: Any,
) -> None:
    """Add its `label_agreement` and worst labels; given its `train` text, its `usefulness` too."""
    writer = RowWriter(model, model.label_classifier, protocol.seed, **decoding)
    agreements = writer.agreements(count := min(protocol.count, AGREEMENT_SAMPLES))
    row.whole["label_agreement"] = share = float(np.nanmean(agreements))
    row.errors["label_agreement"] = math.sqrt(share * (1 - share) / count)
    row.notes["worst_labels"] = _worst(model.vocabulary.labels, agreements)
    if train is not None:
        given = (model, train, protocol.references, per_label, protocol.seed)
        row.notes |= usefulness(*given, **decoding)


def usefulness(
    model: TextModel,
    train: Examples,
    held_out: Examples,
    per_label: int | None = None,
    seed: int = 0,
    **decoding: Any,
) -> dict[str, Any]:
    """The accuracies on `held_out`, their deviations over seeds, and a "verdict" in words."""
    labels = model.vocabulary.labels
    (real, theirs), test = _table(train.sample(MOST_REAL_ROWS), labels), _table(held_out, labels)
    if not test[0] or len(set(theirs)) < 2:
        return {"verdict": "To see whether its rows help, pass labelled rows as --references."}
    if held_out.digest == train.digest:
        return {"verdict": "No rows were held out. Pass other labelled rows as --references."}
    in_use = labels.in_use()
    total = np.clip(ROWS_A_LABEL * in_use.sum(), FEWEST_ROWS, MOST_ROWS)
    per_label = per_label or -(-int(total) // int(in_use.sum()))
    say(f"did it help? {SEEDS} times {per_label:,} rows a label")
    # The run's own filter may have seen the held-out rows.
    rows, embedder = labels.layout.combinations[theirs], model.label_classifier.embedder
    classifier = LabelClassifier.fit(labels, Text.from_lines(real), rows, embedder)
    before, alone, both = _is_right((real, theirs), test, model), [], []
    for number in range(seed, seed + SEEDS):
        found, _ = RowWriter(model, classifier, number, **decoding).fill(per_label * in_use)
        new = [sentence for sentences in found for sentence in sentences]
        ours = np.repeat(np.arange(len(found)), list(map(len, found)))
        alone.append(_is_right((new, ours), test, model))
        both.append(_is_right((real + new, np.concatenate([theirs, ours])), test, model))
    scores: dict[str, Any] = {"classifier_real": float(before.mean())}
    for name, results in (("generated", alone), ("both", both)):
        scores[f"classifier_{name}"] = float(np.mean(results))
        scores[f"classifier_{name}_std"] = float(np.std(np.mean(results, axis=1), ddof=1))
    return scores | {"verdict": verdict(before, np.array(both), per_label)}


def verdict(before: np.ndarray, after: np.ndarray, per_label: int) -> str:
    """From whether each held-out row was named rightly: (rows,) before, (seeds, rows) after."""
    gains = after.astype(float) - before
    by_row, by_seed = gains.mean(axis=0), gains.mean(axis=1)
    error = math.sqrt(sum(each.var() / max(len(each) - 1, 1) for each in (by_row, by_seed)))
    change = (
        f"With {per_label:,} generated rows a label added, accuracy on {len(before):,} held-out"
        f" rows went from {before.mean():.1%} to {after.mean():.1%}"
    )
    if abs(gains.mean()) > NOISE * error:
        return f"It {'helped' if gains.mean() > 0 else 'did harm'}. {change}."
    advice = " Pass more labelled rows as --references to tell." * (NOISE * error > VAGUE)
    return f"No clear effect. {change}, which is within noise.{advice}"


def _worst(labels: Labels, agreements: np.ndarray) -> str:
    """Those whose samples fit them least often, with that share."""
    order = np.argsort(agreements, kind="stable")[: min(WORST, np.isfinite(agreements).sum())]
    return ", ".join(f"{labels.name(k)} ({agreements[k]:.0%})" for k in order)


def _table(examples: Examples, labels: Labels) -> Table:
    combinations = labels.layout.combination(labels.numbered(examples.columns, len(examples)))
    return examples.text.take(combinations >= 0).lines(), combinations[combinations >= 0]


def _is_right(train: Table, test: Table, model: TextModel) -> np.ndarray:
    """For each test row, by logistic regression on TF-IDF of words."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    if len(kinds := np.unique(train[1])) < 2:
        return np.isin(test[1], kinds)
    is_spelled = model.config.tokens == "char"
    units: dict[str, Any] = {"analyzer": "char", "ngram_range": (1, 3)} if is_spelled else {}
    words = TfidfVectorizer(sublinear_tf=True, **units or {"token_pattern": r"\w\w+|^\S+$"})
    classifier = LogisticRegression(C=10, max_iter=1000)
    classifier.fit(words.fit_transform(train[0]), train[1])
    return classifier.predict(words.transform(test[0])) == test[1]
