"""Results as terminal text, Markdown, LaTeX and CSV. A sentence stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

Grid = list[list[str]]  # the first row is the header

COLUMNS = {
    "sacrebleu": ("sacreBLEU", 1),
    "bleu4": ("BLEU-4", 3),
    "bleu3": ("BLEU-3", 3),
    "bleu2": ("BLEU-2", 3),
    "kde": ("KDE", 1),
    "self_bleu4": ("self-BLEU-4", 3),
    "distinct": ("distinct", 3),
    "copied": ("copied", 3),
    "ms_jaccard": ("MS-Jaccard", 3),
    "frechet": ("Fréchet", 2),
    "length": ("length", 1),
    "perplexity": ("perplexity", 1),
    "accuracy": ("accuracy", 3),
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


def score_grid(rows: dict[str, dict[str, dict[str, float]]]) -> Grid:
    shown = [name for name in COLUMNS if any(name in scores for scores in rows.values())]

    def cell(value: dict[str, float] | None, digits: int) -> str:
        if value is None:
            return "-"
        return f"{value['mean']:.{digits}f}" + f" ± {value['std']:.{digits}f}" * (value["std"] > 0)

    return [
        ["model", *(COLUMNS[name][0] for name in shown)],
        *(
            [row, *(cell(s.get(name), COLUMNS[name][1]) for name in shown)]
            for row, s in rows.items()
        ),
    ]


def aligned(grid: Grid) -> str:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)


def terminal_table(result: dict[str, Any]) -> str:
    ours = aligned(score_grid(result["rows"]))
    return f"{ours}\n{result['protocol']}\n\n{PAPER_TITLE}\n{aligned(PAPER)}\n{PAPER_NOTE}"


def terminal_scores(scores: dict[str, Any]) -> str:
    return aligned([[k, v if isinstance(v, str) else f"{v:.4f}"] for k, v in scores.items()])


def markdown_text(text: str) -> str:
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return re.sub(r"[\\`*_\[\]|~$<>&]", lambda sign: entities.get(sign[0], f"\\{sign[0]}"), text)


def latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _lines(grid: Grid, escape: Callable[[str], str], layout: str, between: str) -> list[str]:
    return [layout % between.join(map(escape, row)) for row in grid]


def markdown(title: str, grid: Grid, note: str) -> str:
    header, *body = _lines(grid, markdown_text, "| %s |", " | ")
    rule = "|---" * len(grid[0]) + "|"
    return "\n".join([f"## {title}", "", header, rule, *body, "", markdown_text(note), ""])


def latex(title: str, grid: Grid, note: str) -> str:
    header, *body = _lines(grid, latex_text, r"%s \\", " & ")
    is_prose = max(len(row[-1]) for row in grid) > 30
    columns = "l" * (len(grid[0]) - 1) + (r"p{0.75\linewidth}" if is_prose else "l")
    begin = [r"\begin{table*}", rf"\caption{{{latex_text(f'{title}. {note}')}}}", r"\scriptsize"]
    tabular = [rf"\begin{{tabular}}{{{columns}}}", header, r"\hline", *body, r"\end{tabular}"]
    return "\n".join([*begin, *tabular, r"\end{table*}", ""])


def spreadsheet(rows: Sequence[Sequence[str | float]]) -> str:
    """CSV. A spreadsheet would run a cell that starts like a formula, so that gets a quote."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{c}" if isinstance(c, str) and c.lstrip().startswith(tuple("=+-@")) else c for c in row]
        for row in rows
    )
    return text.getvalue()
