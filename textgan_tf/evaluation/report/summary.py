"""What a table comes to, in a few plain sentences."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from textgan_tf.evaluation.protocol import NOISE
from textgan_tf.evaluation.report.tables import BEST, TIED, marks

COLLAPSED = 0.9  # a distinct share below this is worth a sentence
COPYING = 0.02  # and so is a share of near copies this far above real text's


def summary(result: dict[str, Any]) -> list[str]:
    means = {row: {k: v["mean"] for k, v in s.items()} for row, s in result["rows"].items()}
    real = means.pop("real", {})
    return [
        *_closeness(result, means, real),
        *_bleu(result, means),
        *_variety(means, real),
        *_claims(result.get("claims", [])),
    ]


def _leaders(result: dict[str, Any], measure: str) -> tuple[str, str]:
    """The best row, and a sentence on those within noise of it."""
    found = marks(result, measure)
    best = next((row for row in found if found[row] == BEST), next(iter(result["rows"])))
    tied = [row for row in found if row != best and found[row] in (BEST, TIED)]
    return best, f" Within noise of it: {', '.join(tied)}." if tied else ""


def _closeness(result: dict[str, Any], means: dict, real: dict[str, float]) -> Iterator[str]:
    if any("oracle_nll" in scores for scores in means.values()):
        best, ties = _leaders(result, "oracle_nll")
        yield f"Under the oracle, {best} costs {means[best]['oracle_nll']:.2f} nats a word.{ties}"
    elif any("detector" in scores for scores in means.values()):
        best, ties = _leaders(result, "detector")
        lead = f"{best} is the closest to real text: a" if len(means) > 1 else "A"
        chance = f"For other real text it is {real['detector']:.0%}" if "detector" in real else ""
        yield (
            f"{lead} detector tells its sentences from real ones {means[best]['detector']:.0%} of"
            f" the time. {chance or 'Guessing gives 50%'}.{ties}"
        )
    else:
        yield "These scores count shared phrases. Add --judge to see how real the sentences read."


def _bleu(result: dict[str, Any], means: dict) -> Iterator[str]:
    best, ties = _leaders(result, "bleu4")
    has = "has the highest BLEU-4," if len(means) > 1 else "has a BLEU-4 of"
    yield (
        f"{best} {has} {means[best]['bleu4']:.3f}, at a self-BLEU-4 of"
        f" {means[best]['self_bleu4']:.3f}; the lower that is, the more varied the text.{ties}"
    )
    margins = {row: s["bleu4_margin"] for row, s in means.items() if "bleu4_margin" in s}
    errors, curve = result["errors"], result["curve_model"]
    ahead = [f"{r} (+{m:.3f})" for r, m in margins.items() if m > NOISE * errors[r]["bleu4_margin"]]
    if margins:
        yield (
            f"Cooling a language model also raises BLEU. At equal variety, ahead of {curve}:"
            f" {', '.join(ahead) or 'none'}."
        )


def _variety(means: dict, real: dict[str, float]) -> Iterator[str]:
    narrow = [f"{r} ({s['distinct']:.0%})" for r, s in means.items() if s["distinct"] < COLLAPSED]
    if narrow:
        yield f"Few of the sentences are distinct in {', '.join(narrow)}."
    if "near_copied" in real:
        usual, shares = real["near_copied"], {r: s.get("near_copied", 0) for r, s in means.items()}
        copying = [f"{row} ({s:.1%})" for row, s in shares.items() if s > usual + COPYING]
        yield (
            f"{usual:.1%} of held-out sentences are within a word of a training sentence. "
            + (f"More are in {', '.join(copying)}." if copying else "No row is far above that.")
        )


def _claims(claims: list[dict[str, str]]) -> Iterator[str]:
    if counts := Counter(claim["verdict"] for claim in claims):
        verdicts = ", ".join(f"{count} “{verdict}”" for verdict, count in counts.most_common())
        yield f"Of {len(claims)} claims of the paper: {verdicts}."
