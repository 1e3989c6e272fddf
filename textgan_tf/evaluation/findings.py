"""Gathers all that a report says about a table's rows. Its JSON file holds just this."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import __version__
from textgan_tf.evaluation.curve import Curve, bleu_margin, temperature_curve
from textgan_tf.evaluation.protocol import ROUNDS, Protocol, Row, standard_errors, summarise

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

    Models = Mapping[str, TextModel]

Rows = Mapping[str, Sequence[Row]]  # a row for each seed of each model
SHOWN_SAMPLES = 6


def language_model_curve(rows: Rows, models: "Models", protocol: Protocol) -> tuple[str, Curve]:
    """The name and curve of the first `lm` of several rows. Each row gains its margin over it."""
    name = next((name for name, model in models.items() if model.name == "lm"), "")
    scored = [row for seeds in rows.values() for row in seeds if row.comparison]
    if not name or len(scored) < 2:
        return "", {}
    means = [{k: v["mean"] for k, v in summarise([row]).items()} for row in scored]
    curve = temperature_curve(models[name], protocol, [each["self_bleu4"] for each in means])
    for row, scores in zip(scored, means, strict=True):
        if (margin := bleu_margin(scores, curve)) is not None:
            # The curve's points have as much sampling noise as the row has.
            row.add({"bleu4_margin": (margin, np.sqrt(2) * standard_errors([row])["bleu4"])})
    return name, curve


def findings(
    rows: Rows, models: "Models", protocol: Protocol, curve: tuple[str, Curve]
) -> dict[str, Any]:
    """`models` has the first seed of each row that is a run. No line of the user's text is kept."""
    if models and not curve[1]:
        first = next(iter(models))
        curve = first, temperature_curve(models[first], protocol, [])
    return {
        "rows": {name: summarise(seeds) for name, seeds in rows.items()},
        "errors": {name: standard_errors(seeds) for name, seeds in rows.items()},
        "protocol": _describe(protocol, max(map(len, rows.values()))) + _caveats(models),
        "signatures": {k: [r.signature for r in seeds if r.signature] for k, seeds in rows.items()},
        "stages": {name: _kept_steps(model) for name, model in models.items()},
        "curve_model": curve[0],
        "temperature_curve": curve[1],
        "samples": {
            name: _samples(models.get(name), seeds[0].sentences, protocol)
            for name, seeds in rows.items()
            if name != "real"
        },
        "interpolations": _interpolations(rows, models, protocol),
        "version": __version__,
    }


def _samples(model: "TextModel | None", sentences: list[str], protocol: Protocol) -> list[str]:
    shown = itertools.compress(sentences, ~protocol.is_users_own(model, sentences))
    return list(itertools.islice(shown, SHOWN_SAMPLES))


def _interpolations(rows: Rows, models: "Models", protocol: Protocol) -> dict[str, list[str]]:
    """The paper's Table 3. Several models walk between the same two sentences, which head it."""
    walkers = [name for name in ("textgan_mmd", "ae") if name in models] or list(models)[:3]
    walkers = [name for name in walkers if "encoder" in models[name].networks]
    ends: list[str] = []
    if len(walkers) > 1:
        written = list(dict.fromkeys(rows[walkers[0]][0].sentences))
        ends = _samples(models[walkers[0]], written, protocol)[:2]
        walkers = walkers if len(ends) == 2 else walkers[:1]
    walks = {}
    for name in walkers:
        model = models[name]
        if len(ends) == 2:
            lines = [ends[0], *model.interpolate(ends[0], ends[1]), ends[1]]
        else:
            lines = model.interpolate(seed=protocol.seed)
        is_own = protocol.is_users_own(model, lines)
        walks[name] = np.where(is_own, "(a line of your text)", lines).tolist()
    return walks


def _describe(protocol: Protocol, seeds: int) -> str:
    judge = protocol.judge
    return (
        f"Mean ± deviation over {ROUNDS} rounds of {protocol.count / ROUNDS:,.0f} samples"
        f"{f' from each of {seeds} trainings' * (seeds > 1)}; {protocol.level}-level BLEU against"
        f" {len(protocol.references):,} references. Diversity, MS-Jaccard and Fréchet distance are"
        f" taken within all {protocol.count:,}. A VAE's perplexity is an upper bound."
    ) + (f" The judge is {judge.model.name}, on {judge.count:,} sentences a row." if judge else "")


def _caveats(models: "Models") -> str:
    return "".join(
        f" {name} kept step 0 of its {stage} stage, which did not improve it on validation text."
        for name, model in models.items()
        for stage, position in model.stages.items()
        if position["kept"] == 0
    )


def _kept_steps(model: "TextModel") -> dict[str, dict[str, int]]:
    return {name: {"steps": s["total"], "kept": s["kept"]} for name, s in model.stages.items()}
