"""Lays a table's findings out as sections and pictures, and writes them in every format."""

import base64
import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2

from textgan_tf.data.io.write import spreadsheet
from textgan_tf.data.text import Text
from textgan_tf.evaluation.findings import Rows
from textgan_tf.evaluation.protocol import Protocol
from textgan_tf.evaluation.report import figures, tables
from textgan_tf.evaluation.report.files import picture_name, write_files
from textgan_tf.runs.folder import METRICS

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

    Models = Mapping[str, TextModel]

FIGURE_SENTENCES, OPENING_SAMPLES = 2000, 6
MARKS = "Bold is the best of its column, and italic is within noise of that."
_NOTES = {
    "Under the judge": (
        "The detector's accuracy is 0.5 when it cannot tell samples from real text. Precision is"
        " the share of samples that lie among real sentences, and recall the reverse."
    ),
    "Variety, copies and more": (
        "Near-copied sentences are within a word of a training sentence. That share and the length"
        " are best near real text's, as self-BLEU is."
    ),
}


class Section(NamedTuple):
    title: str
    grid: tables.Grid
    note: str


def write_report(
    out: Path,
    stem: str,
    result: dict[str, Any],
    rows: Rows,
    models: "Models",
    protocol: Protocol,
    shows_inputs: bool = False,
) -> None:
    """`result` is the `findings` of the other arguments, with their "summary".

    The report holds no line of the user's text, unless it `shows_inputs` in attention maps.
    """
    sections, pictures = _sections(result), _pictures(result, rows, models, protocol)
    name, model = next(iter(models.items()), ("", None))
    if shows_inputs and model and getattr(model.record.root.config, "attention", False):
        inputs = protocol.references.first(figures.MOST_MAPS).inputs
        assert inputs is not None
        maps = figures.attention_maps(model, inputs.lines(), rows[name][0].sentences)
        pictures.append(("Attention", maps, "Where the model looks for each word that it writes."))

    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        sections=sections,
        pictures=[(title, base64.b64encode(png).decode(), note) for title, png, note in pictures],
        result=result,
    )
    opening = "".join(f"- {tables.markdown_text(line)}\n" for line in result["summary"])
    texts = {
        f"{stem}.json": json.dumps(result, indent=2, ensure_ascii=False) + "\n",
        f"{stem}.md": "\n".join([opening, *(tables.markdown(*section) for section in sections)]),
        f"{stem}.tex": "\n".join(tables.latex(*section) for section in sections),
        f"{stem}.csv": spreadsheet(_numbers(result["rows"])),
        "samples.csv": spreadsheet(_sample_grid(result)),
        "report.html": page,
    }
    contents = {name: text.encode() for name, text in texts.items()}
    write_files(out, stem, contents | {picture_name(title): png for title, png, _ in pictures})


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


def _sample_grid(result: dict[str, Any], most: int | None = None) -> tables.Grid:
    pairs = ([name, line] for name, lines in result["samples"].items() for line in lines[:most])
    return [["model", "sentence"], *pairs]


def _sections(result: dict[str, Any]) -> list[Section]:
    unpicked, count = (
        "The first ones that are not lines of your text, unpicked.",
        len(result["samples"]),
    )
    sections = [
        Section(
            "What it writes" if count == 1 else "What they write",
            _sample_grid(result, -(-OPENING_SAMPLES // count)),
            unpicked,
        )
    ]
    for title, grid in tables.score_grids(result).items():
        note = _NOTES.get(title, result["protocol"])
        sections.append(Section(title, grid, f"{note} {MARKS}" if count > 1 else note))
    if claims := result.get("claims"):
        note = (
            "A difference counts when it is over two standard errors. Orders begin with the worst."
        )
        sections.append(Section("The paper's claims", tables.claim_grid(claims), note))
    if "claims" in result:
        sections.append(Section(tables.PAPER_TITLE, tables.PAPER, tables.PAPER_NOTE))
    if count > 1:
        sections.append(Section("Table 2: samples", _sample_grid(result), unpicked))
    if walks := result["interpolations"]:
        grid = [list(walks), *map(list, zip(*walks.values(), strict=True))]
        ends = (
            "two random codes" if len(walks) == 1 else "the codes of the first and last sentences"
        )
        sections.append(Section("Table 3: interpolation", grid, f"A straight line between {ends}."))
    kept = [
        [name, ", ".join(f"{stage} {s['kept']:,} of {s['steps']:,}" for stage, s in stages.items())]
        for name, stages in result["stages"].items()
    ]
    if kept:
        note = "Under --keep best, they are chosen on validation text."
        sections.append(Section("Steps kept", [["model", "stages"], *kept], note))
    return sections


def _pictures(
    result: dict[str, Any], rows: Rows, models: "Models", protocol: Protocol
) -> list[tuple[str, bytes, str]]:
    scored = {name: scores for name, scores in result["rows"].items() if "bleu4" in scores}
    points = {name: (s["self_bleu4"]["mean"], s["bleu4"]["mean"]) for name, s in scored.items()}
    curve = {t: (s["self_bleu4"], s["bleu4"]) for t, s in result["temperature_curve"].items()}
    trade_off = figures.quality_against_diversity(points, curve, result["curve_model"])
    pictures = [("Quality against diversity", trade_off, "Up and to the left is better.")]

    name = "textgan_mmd" if "textgan_mmd" in models else next(iter(models), "")
    networks = models[name].networks if name else {}
    if extractor := next((n for n in ("discriminator", "encoder") if n in networks), None):
        generated = Text.from_lines(rows[name][0].sentences[:FIGURE_SENTENCES])
        real = protocol.references.text.spread(FIGURE_SENTENCES)
        moments = figures.feature_moments(
            *(models[name].features(t, extractor) for t in (real, generated))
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
