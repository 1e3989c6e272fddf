"""A model's temperature curve: the BLEU that it gains by giving up variety, and no more."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from textgan_tf.evaluation.protocol import Protocol, summarise

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

Curve = dict[str, dict[str, float]]  # the scores at each temperature, the hottest first
TEMPERATURES = (1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
HOTTER, COLDER = (1.25, 1.5, 2.0), (0.4, 0.3, 0.2, 0.1, 0.0)


def temperature_curve(model: "TextModel", protocol: Protocol, to_reach: Sequence[float]) -> Curve:
    """It goes past `TEMPERATURES` as far as it must `to_reach` these values of self-BLEU-4."""
    text_only = dataclasses.replace(protocol, space=None, judge=None)

    def scores_at(temperature: float) -> dict[str, float]:
        row = text_only.score_model(model, temperature=temperature)
        return {name: each["mean"] for name, each in summarise([row]).items()}

    curve = {temperature: scores_at(temperature) for temperature in TEMPERATURES}
    for temperature in HOTTER:
        if min(to_reach, default=1) < curve[max(curve)]["self_bleu4"]:
            curve[temperature] = scores_at(temperature)
    for temperature in COLDER:
        if max(to_reach, default=0) > curve[min(curve)]["self_bleu4"]:
            curve[temperature] = scores_at(temperature)
    return {str(temperature): curve[temperature] for temperature in sorted(curve, reverse=True)}


def bleu_margin(scores: Mapping[str, float], curve: Curve) -> float | None:
    """BLEU-4 less the curve's at the same self-BLEU-4; None where the curve does not reach."""
    points = sorted((point["self_bleu4"], point["bleu4"]) for point in curve.values())
    self_bleu, bleu = np.transpose(points)
    expected = np.interp(scores["self_bleu4"], self_bleu, bleu, left=np.nan, right=np.nan)
    return None if np.isnan(expected) else float(scores["bleu4"] - expected)
