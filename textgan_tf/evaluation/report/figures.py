"""The report's plots, as PNG bytes."""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from textgan_tf.errors import UserError
from textgan_tf.metrics.distributions import covariance

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

_CURVES = {
    "loss": "training loss",
    "accuracy": "D's accuracy",
    "valid_bleu4": "validation BLEU-4",
    "valid_self_bleu4": "validation self-BLEU-4",
}
MOST_POINTS, MOST_MAPS = 50_000, 4


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def feature_moments(real: np.ndarray, fake: np.ndarray) -> bytes:
    """The paper's Figure 3."""
    figure = Figure((8, 3.8), layout="constrained")
    upper = np.triu_indices(real.shape[1])
    every = len(upper[0]) // MOST_POINTS + 1
    panels = {
        "Feature means": [features.mean(axis=0) for features in (real, fake)],
        "Feature covariances": [covariance(features)[upper][::every] for features in (real, fake)],
    }
    for axes, (title, (ours, theirs)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.axline((ours[0], ours[0]), slope=1, color="grey", linewidth=0.8)
        axes.scatter(ours, theirs, s=5, alpha=0.4, linewidths=0)
        axes.set(title=title, xlabel="real", ylabel="generated")
    return _png(figure)


def learning_curves(logs: Mapping[str, Sequence[Mapping[str, Any]]]) -> bytes:
    """One row of panels for each stage, and one line for each model that has it."""
    stages = list(dict.fromkeys(row["stage"] for rows in logs.values() for row in rows))
    figure = Figure((12, 2.1 * len(stages)), layout="constrained")
    for stage, panels in zip(stages, figure.subplots(len(stages), 4, squeeze=False), strict=True):
        for axes, (key, title) in zip(panels, _CURVES.items(), strict=True):
            for colour, (name, rows) in enumerate(logs.items()):
                points = [(r["step"], r[key]) for r in rows if r["stage"] == stage and key in r]
                if points:
                    axes.plot(*np.transpose(points), f".-C{colour}", markersize=3, label=name)
            axes.set_title(f"{stage}: {title}", fontsize=9)
            axes.tick_params(labelsize=8)
            axes.set_visible(bool(axes.lines))
        if panels[0].lines:
            panels[0].legend(fontsize=7)
            losses = np.concatenate([line.get_ydata() for line in panels[0].lines])
            if losses.min() > 0 and losses.max() > 20 * losses.min():
                panels[0].set_yscale("log")
    figure.supxlabel("step", fontsize=9)
    return _png(figure)


def quality_against_diversity(
    points: Mapping[str, tuple[float, float]], curve: Mapping[str, tuple[float, float]], name: str
) -> bytes:
    """Points are (self-BLEU-4, BLEU-4); `curve` has one for each temperature of model `name`."""
    figure = Figure((7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    if curve:
        label = f"{name}, by temperature"
        axes.plot(*np.transpose(list(curve.values())), ".-", color="grey", label=label)
        for temperature, point in curve.items():
            axes.annotate(temperature, point, (4, -10), textcoords="offset points", fontsize=8)
    for (label, point), marker in zip(points.items(), "osD^v<>P*" * len(points), strict=False):
        axes.plot(*point, marker, markersize=8, label=label)
    axes.set(xlabel="self-BLEU-4 (lower is more varied)", ylabel="BLEU-4 (higher is better)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize=9)
    return _png(figure)


def attention_maps(model: "TextModel", inputs: Sequence[str], answers: Sequence[str]) -> bytes:
    """A heat map for each of the first few pairs: the input across, the answer down."""
    pairs = [pair for pair in zip(inputs, answers, strict=False) if pair[1]][:MOST_MAPS]
    if not pairs:
        raise UserError("there is no sentence to draw attention for")
    rows, columns = (len(pairs) + 1) // 2, min(len(pairs), 2)
    figure = Figure((5.5 * columns, 4.6 * rows), layout="constrained")
    for place, pair in enumerate(pairs, 1):
        across, down, weights = model.attention(*pair)
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(weights, cmap="Greys", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(across)), across, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(range(len(down)), down, fontsize=8, parse_math=False)
    return _png(figure)
