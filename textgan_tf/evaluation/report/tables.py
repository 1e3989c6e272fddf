"""Results as terminal text, Markdown, LaTeX and CSV. A sentence stays text in each."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from textgan_tf.evaluation.protocol import NOISE

Grid = list[list[str]]  # the first row is the header
HIGHER, LOWER, LIKE_REAL = 1, -1, 0
BEST, TIED = "best", "tied"


class Column(NamedTuple):
    title: str
    digits: int
    better: int


class Marked(str):
    """A cell that is the best of its column, or within noise of that."""

    mark: str


JUDGE_COLUMNS = {
    "detector": Column("detector", 3, LOWER),
    "judge_frechet": Column("judge's Fréchet", 2, LOWER),
    "mauve": Column("MAUVE", 3, HIGHER),
    "precision": Column("precision", 3, HIGHER),
    "recall": Column("recall", 3, HIGHER),
}
COLUMNS = {
    "oracle_nll": Column("oracle NLL", 3, LOWER),
    "sacrebleu": Column("sacreBLEU", 1, HIGHER),
    "bleu4": Column("BLEU-4", 3, HIGHER),
    "bleu3": Column("BLEU-3", 3, HIGHER),
    "bleu2": Column("BLEU-2", 3, HIGHER),
    "kde": Column("KDE", 1, LOWER),
    "self_bleu4": Column("self-BLEU-4", 3, LIKE_REAL),
    "bleu4_margin": Column("BLEU-4 margin", 3, HIGHER),
    "distinct": Column("distinct", 3, HIGHER),
    "copied": Column("copied", 3, LOWER),
    "near_copied": Column("near-copied", 3, LIKE_REAL),
    "ms_jaccard": Column("MS-Jaccard", 3, HIGHER),
    "frechet": Column("Fréchet", 2, LOWER),
    "length": Column("length", 1, LIKE_REAL),
    "perplexity": Column("perplexity", 1, LOWER),
    "accuracy": Column("accuracy", 3, HIGHER),
    "label_agreement": Column("label agreement", 3, HIGHER),
    **JUDGE_COLUMNS,
}
# Each table's title and columns. Together they would be too wide to read.
SCORE_TABLES = {
    "Under the judge": list(JUDGE_COLUMNS),
    "Table 1: scores": list(COLUMNS)[:8],
    "Variety, copies and more": list(COLUMNS)[8 : -len(JUDGE_COLUMNS)],
}
PAPER_TITLE = "The paper's figures (Zhang et al. 2017), not measured here"
PAPER: Grid = [
    ["model", "BLEU-4", "BLEU-3", "BLEU-2", "KDE"],
    ["AE", "0.01", "0.11", "0.39", "2727"],
    ["VAE", "0.02", "0.16", "0.54", "1892"],
    ["seqGAN", "0.04", "0.30", "0.67", "2019"],
    ["textGAN (MM)", "0.09", "0.42", "0.77", "1823"],
    ["textGAN (CM)", "0.12", "0.49", "0.84", "1686"],
    ["textGAN (MMD)", "0.13", "0.49", "0.83", "1688"],
    ["textGAN (MMD-L)", "0.11", "0.52", "0.85", "1684"],
]
PAPER_NOTE = (
    "The paper trained for three days on a million BookCorpus and arXiv sentences, and scored"
    " against 50,000 references with its own encoder. BLEU grows with the number of references,"
    " and KDE compares only within one table."
)
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\, these would be its arguments
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}


def marks(result: dict[str, Any], measure: str) -> dict[str, str]:
    """The rows that are the BEST on a measure, or TIED with that within noise."""
    means = {row: s[measure]["mean"] for row, s in result["rows"].items() if measure in s}
    real, better = means.pop("real", None), COLUMNS[measure].better
    if len(means) < 2 or (better == LIKE_REAL and real is None):
        return {}
    merits = {row: better * m if better else -abs(m - real) for row, m in means.items()}
    best, errors = max(merits, key=merits.__getitem__), result["errors"]
    return {
        row: TIED if gap else BEST
        for row, merit in merits.items()
        if (gap := merits[best] - merit)
        <= NOISE * np.hypot(*(errors[r][measure] for r in (row, best)))
    }


def score_grids(result: dict[str, Any]) -> dict[str, Grid]:
    """Those of `SCORE_TABLES` that have anything to show."""

    def cell(row: str, measure: str) -> str:
        if (value := result["rows"][row].get(measure)) is None:
            return "-"
        digits, spread = COLUMNS[measure].digits, value["std"]
        text = f"{round(value['mean'], digits) + 0:.{digits}f}" + f" ± {spread:.{digits}f}" * (
            spread > 0
        )
        if mark := marks(result, measure).get(row):
            text = Marked(text)
            text.mark = mark
        return text

    grids = {}
    for title, measures in SCORE_TABLES.items():
        shown = [m for m in measures if any(m in scores for scores in result["rows"].values())]
        rows = [row for row, scores in result["rows"].items() if scores.keys() & shown]
        header = ["model", *(COLUMNS[measure].title for measure in shown)]
        if shown:
            grids[title] = [header, *([row, *(cell(row, m) for m in shown)] for row in rows)]
    return grids


def claim_grid(claims: list[dict[str, str]]) -> Grid:
    return [list(claims[0]), *(list(claim.values()) for claim in claims)]


def aligned(grid: Grid) -> str:
    grid = [[_styled(cell, str, "%s *", "%s ~") for cell in row] for row in grid]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)


def terminal_table(result: dict[str, Any]) -> str:
    legend = "* is the best of its column, and ~ is within noise of that."
    parts = [*map(aligned, score_grids(result).values()), f"{legend}\n{result['protocol']}"]
    if claims := result.get("claims"):
        parts.append("\n".join(f"{c['verdict']:14}{c['claim']}. {c['figure']}" for c in claims))
    if "claims" in result:
        parts.append(f"{PAPER_TITLE}\n{aligned(PAPER)}\n{PAPER_NOTE}")
    return "\n\n".join([*parts, "\n".join(result["summary"])])


def terminal_scores(scores: dict[str, Any]) -> str:
    def beside(name: str) -> str:
        return f"  (real text: {scores[key]:.4f})" if (key := f"real_{name}") in scores else ""

    own = {name: value for name, value in scores.items() if not name.startswith("real_")}
    return aligned(
        [[k, v if isinstance(v, str) else f"{v:.4f}{beside(k)}"] for k, v in own.items()]
    )


def markdown_text(text: str) -> str:
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return re.sub(r"[\\`*_\[\]|~$<>&]", lambda sign: entities.get(sign[0], f"\\{sign[0]}"), text)


def latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _styled(cell: str, escape: Callable[[str], str], best: str, tied: str) -> str:
    return {BEST: best, TIED: tied}.get(getattr(cell, "mark", ""), "%s") % escape(cell)


def _lines(grid: Grid, layout: str, between: str, *style: Any) -> list[str]:
    return [layout % between.join(_styled(cell, *style) for cell in row) for row in grid]


def markdown(title: str, grid: Grid, note: str) -> str:
    header, *body = _lines(grid, "| %s |", " | ", markdown_text, "**%s**", "*%s*")
    rule = "|---" * len(grid[0]) + "|"
    return "\n".join([f"## {title}", "", header, rule, *body, "", markdown_text(note), ""])


def latex(title: str, grid: Grid, note: str) -> str:
    header, *body = _lines(grid, r"%s \\", " & ", latex_text, r"\textbf{%s}", r"\textit{%s}")
    is_prose = [max(map(len, column)) > 30 for column in zip(*grid, strict=True)]
    prose = rf"p{{{0.75 / max(sum(is_prose), 1):.2f}\linewidth}}"
    columns = "".join(prose if wraps else "l" for wraps in is_prose)
    begin = [r"\begin{table*}", rf"\caption{{{latex_text(f'{title}. {note}')}}}", r"\scriptsize"]
    tabular = [rf"\begin{{tabular}}{{{columns}}}", header, r"\hline", *body, r"\end{tabular}"]
    return "\n".join([*begin, *tabular, r"\end{table*}", ""])
