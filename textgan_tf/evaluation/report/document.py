"""Gathers the paper's tables and figures, and writes them in every format."""

import base64
import contextlib
import dataclasses
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from textgan_tf import __version__
from textgan_tf.data.text import Text
from textgan_tf.evaluation.protocol import ROUNDS, Protocol, Row, summarise
from textgan_tf.evaluation.report import figures, tables
from textgan_tf.evaluation.report.files import picture_name, write_files
from textgan_tf.runs.folder import METRICS

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

    Models = Mapping[str, TextModel]

TEMPERATURES = (1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
SHOWN_SAMPLES, FIGURE_SENTENCES = 6, 2000


def write_report(
    out: Path,
    stem: str,
    rows: Mapping[str, Sequence[Row]],
    models: "Models",
    protocol: Protocol,
    shows_inputs: bool = False,
) -> dict[str, Any]:
    """`rows` has a row for each seed of each model; `models` has the first seed's.

    The report holds no line of the user's text, unless it `shows_inputs` in attention maps.
    """
    curve_model = "lm" if "lm" in models else next(iter(models))
    scores = {name: summarise(seeds) for name, seeds in rows.items()}
    result: dict[str, Any] = {
        "rows": scores,
        "protocol": _describe(protocol, max(map(len, rows.values()))) + _caveats(models),
        "signatures": {name: [row.signature for row in seeds] for name, seeds in rows.items()},
        "stages": {name: _kept_steps(model) for name, model in models.items()},
        "temperature_curve": _temperature_curve(models[curve_model], protocol),
        "samples": {
            name: _samples(models[name], rows[name][0].sentences, protocol) for name in models
        },
        "interpolations": {
            name: _interpolation(model, protocol)
            for name, model in models.items()
            if "encoder" in model.networks and (name in ("textgan_mmd", "ae") or len(models) == 1)
        },
        "version": __version__,
    }
    sections = _sections(result, with_paper=len(models) > 1)
    pictures = _pictures(result, rows, models, protocol, curve_model)
    if shows_inputs and getattr(models[curve_model].record.root.config, "attention", False):
        inputs = protocol.references.first(figures.MOST_MAPS).inputs
        assert inputs is not None
        maps = figures.attention_maps(
            models[curve_model], inputs.lines(), rows[curve_model][0].sentences
        )
        pictures.append(("Attention", maps, "Where the model looks for each word that it writes."))

    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        sections=sections,
        pictures=[(title, base64.b64encode(png).decode(), note) for title, png, note in pictures],
        result=result,
    )
    texts = {
        f"{stem}.json": json.dumps(result, indent=2, ensure_ascii=False) + "\n",
        f"{stem}.md": "\n".join(tables.markdown(*section) for section in sections),
        f"{stem}.tex": "\n".join(tables.latex(*section) for section in sections),
        f"{stem}.csv": tables.spreadsheet(_numbers(scores)),
        "samples.csv": tables.spreadsheet(_sample_grid(result)),
        "report.html": page,
    }
    contents = {name: text.encode() for name, text in texts.items()}
    write_files(out, stem, contents | {picture_name(title): png for title, png, _ in pictures})
    return result


def _samples(model: "TextModel", sentences: list[str], protocol: Protocol) -> list[str]:
    return list(itertools.compress(sentences, ~protocol.is_users_own(model, sentences)))[
        :SHOWN_SAMPLES
    ]


def _interpolation(model: "TextModel", protocol: Protocol) -> list[str]:
    lines = model.interpolate(seed=protocol.seed)
    return np.where(protocol.is_users_own(model, lines), "(a line of your text)", lines).tolist()


def _describe(protocol: Protocol, seeds: int) -> str:
    return (
        f"Mean ± deviation over {ROUNDS} rounds of {protocol.count / ROUNDS:,.0f} samples"
        f"{f' from each of {seeds} trainings' * (seeds > 1)}; {protocol.level}-level BLEU against"
        f" {len(protocol.references):,} references. Diversity, MS-Jaccard and Fréchet distance are"
        f" taken within all {protocol.count:,}. A VAE's perplexity is an upper bound."
    )


def _caveats(models: "Models") -> str:
    return "".join(
        f" {name} kept step 0 of its {stage} stage, which did not improve it on validation text."
        for name, model in models.items()
        for stage, position in model.stages.items()
        if position["kept"] == 0
    )


def _kept_steps(model: "TextModel") -> dict[str, dict[str, int]]:
    return {name: {"steps": s["total"], "kept": s["kept"]} for name, s in model.stages.items()}


def _temperature_curve(model: "TextModel", protocol: Protocol) -> dict[str, dict[str, float]]:
    text_only = dataclasses.replace(protocol, space=None)
    rows = {t: text_only.score_model(model, temperature=t) for t in TEMPERATURES}
    return {str(t): {k: v["mean"] for k, v in summarise([row]).items()} for t, row in rows.items()}


def _numbers(scores: Mapping[str, Mapping[str, Mapping[str, float]]]) -> list[list[Any]]:
    names = dict.fromkeys(name for row in scores.values() for name in row)
    keys = [(name, part) for name in names for part in ("mean", "std")]
    return [
        ["model", *(f"{name}_{part}" for name, part in keys)],
        *(
            [row, *(s.get(name, {}).get(part, "") for name, part in keys)]
            for row, s in scores.items()
        ),
    ]


def _sample_grid(result: dict[str, Any]) -> tables.Grid:
    pairs = ([name, line] for name, lines in result["samples"].items() for line in lines)
    return [["model", "sentence"], *pairs]


def _sections(result: dict[str, Any], with_paper: bool) -> list[tuple[str, tables.Grid, str]]:
    sections = [("Table 1: scores", tables.score_grid(result["rows"]), result["protocol"])]
    if with_paper:
        sections.append((tables.PAPER_TITLE, tables.PAPER, tables.PAPER_NOTE))
    sections.append(
        (
            "Table 2: samples",
            _sample_grid(result),
            "The first ones that are not lines of your text, unpicked.",
        )
    )
    if walks := dict(reversed(result["interpolations"].items())):
        grid = [list(walks), *map(list, zip(*walks.values(), strict=True))]
        sections.append(
            ("Table 3: interpolation", grid, "A straight line between two random codes.")
        )
    kept = [
        [name, ", ".join(f"{stage} {s['kept']:,} of {s['steps']:,}" for stage, s in stages.items())]
        for name, stages in result["stages"].items()
    ]
    return [*sections, ("Steps kept", [["model", "stages"], *kept], "Chosen on validation text.")]


def _pictures(
    result: dict[str, Any],
    rows: Mapping[str, Sequence[Row]],
    models: "Models",
    protocol: Protocol,
    curve_model: str,
) -> list[tuple[str, bytes, str]]:
    points = {k: (s["self_bleu4"]["mean"], s["bleu4"]["mean"]) for k, s in result["rows"].items()}
    curve = {t: (s["self_bleu4"], s["bleu4"]) for t, s in result["temperature_curve"].items()}
    trade_off = figures.quality_against_diversity(points, curve, curve_model)
    pictures = [("Quality against diversity", trade_off, "Up and to the left is better.")]

    name = "textgan_mmd" if "textgan_mmd" in models else next(iter(models))
    model = models[name]
    if extractor := next((n for n in ("discriminator", "encoder") if n in model.networks), None):
        generated = Text.from_lines(rows[name][0].sentences[:FIGURE_SENTENCES])
        real = protocol.references.text.spread(FIGURE_SENTENCES)
        moments = figures.feature_moments(
            *(model.features(t, extractor) for t in (real, generated))
        )
        note = f"{name}'s {extractor}, on {len(real):,} real and {len(generated):,} generated."
        pictures.append(("Figure 3: moment matching", moments, note))

    logs = {name: _log_rows(model) for name, model in models.items()}
    if any(logs.values()):
        pictures.append(("Learning curves", figures.learning_curves(logs), "From metrics.jsonl."))
    return pictures


def _log_rows(model: "TextModel") -> list[dict[str, Any]]:
    path = model.folder.path / METRICS
    rows = [{"stage": name, "step": 0, **stage["start"]} for name, stage in model.stages.items()]
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with contextlib.suppress(ValueError):  # a killed run may end in half a row
            rows.append(json.loads(line))
    return rows
