"""What a report concludes from its figures."""

import numpy as np
import pytest

from textgan_tf.data.text import Text
from textgan_tf.evaluation import claims
from textgan_tf.evaluation.curve import bleu_margin
from textgan_tf.evaluation.protocol import Row, standard_errors
from textgan_tf.evaluation.report import tables


def table(error=0.01, **columns):
    names = list(next(iter(columns.values())))
    rows = {n: {k: {"mean": v[n], "std": 0.0} for k, v in columns.items()} for n in names}
    return {"rows": rows, "errors": {name: dict.fromkeys(columns, error) for name in names}}


@pytest.mark.parametrize(
    ("mmd_l", "expected"), [(0.9, claims.HOLDS), (0.82, claims.UNCLEAR), (0.75, claims.FAILS)]
)
def test_a_claim_holds_fails_or_lies_within_noise(mmd_l, expected):
    values = {"textgan_mm": 0.7, "textgan_cm": 0.8, "textgan_mmd": 0.8, "textgan_mmd_l": mmd_l}
    result = table(bleu2=values, bleu4=values, length=values | {"textgan_cm": 0.5})
    found = {c.claim: c.verdict for c in claims.Claims(result, {}, {}, None, None)}
    assert found["MMD-L is the best TextGAN on BLEU-2"] == expected
    assert found["CM's sentences are shorter than MMD's"] == claims.HOLDS
    assert len(found) == 3  # the others need rows that are not there


def test_the_best_of_a_column_is_marked_with_what_lies_within_noise():
    values = {"a": 0.50, "b": 0.52, "c": 0.70, "real": 0.69}
    result = table(detector=values, bleu4=values, length=values | {"c": 0.9})
    assert tables.marks(result, "detector") == {"a": tables.BEST, "b": tables.TIED}
    assert tables.marks(result, "bleu4") == {"c": tables.BEST}
    assert tables.marks(result, "length") == {"a": tables.TIED, "b": tables.BEST}
    text = tables.markdown("", tables.score_grids(result)["Under the judge"], "")
    assert "| a | **0.500** |\n| b | *0.520* |\n| c | 0.700 |" in text


def test_seeds_that_disagree_widen_the_noise():
    def errors(*values):
        rows = [Row(None, whole={"x": value}, errors={"x": 0.01}) for value in values]
        return standard_errors(rows)["x"]

    assert errors(0.5) == 0.01 and errors(0.5, 0.5, 0.5, 0.5) == 0.005
    assert errors(0.4, 0.5, 0.6) == pytest.approx(0.1 / np.sqrt(3))


def test_trading_variety_for_bleu_has_no_margin():
    curve = {"1.0": {"self_bleu4": 0.2, "bleu4": 0.3}, "0.5": {"self_bleu4": 0.6, "bleu4": 0.5}}
    assert bleu_margin({"self_bleu4": 0.4, "bleu4": 0.4}, curve) == pytest.approx(0)
    assert bleu_margin({"self_bleu4": 0.4, "bleu4": 0.45}, curve) == pytest.approx(0.05)
    assert bleu_margin({"self_bleu4": 0.9, "bleu4": 0.9}, curve) is None


def test_the_measures_behind_the_claims():
    lines = ["no marks", 'a "b" (c [d])', "a ) b (", 'say "so', "“yes” (no"]
    assert claims.are_balanced(lines).tolist() == [True, False, False, False]
    walks = [["a b", "a b", "a b"], ["a b", "b c", "c d"], ["a b", "x y", "c d"]]
    smoothness = claims.smoothness([[set(line.split()) for line in walk] for walk in walks])
    assert smoothness == pytest.approx([0, 1 / 3, 0])
    text = Text.from_lines(["the tensor ."] * 30 + ["the sailor ."] * 30 + ["the rare ."])
    assert claims.typical_words(text, np.arange(61) // 30 > 0) == {"tensor": 0, "sailor": 1}
