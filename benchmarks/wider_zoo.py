"""Pairs, labels, clusters and fine-tuning: short real runs, at small and at large sizes."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.processes import Figures, Row, job, last_rows, script
from textgan_tf.config import TextSettings
from textgan_tf.data.io.read import SourceReader

# Enough steps that sentences end about where real ones do.
STEPS = {"quick": 100, "large": 30}
LINES = 1000


def has_the(sentences: list[str]) -> list[bool]:
    return ["the" in sentence.split() for sentence in sentences]


def zoo(options: Any, plain: Figures, scratch: Path) -> Iterator[Row]:
    """Trains on the --test files: each line answers itself, and its file's name is its label."""
    given = scratch / "given.txt"
    lines = itertools.islice(SourceReader(TextSettings()).rows(Path(options.test[0])), LINES)
    given.write_text("".join(f"{line.strip()}\n" for (line,) in lines), "utf-8")
    for preset in STEPS:
        for title, *rest in _rows(options, plain if preset == "large" else {}, scratch, preset):
            yield (f"{preset}: {title}", *rest)  # type: ignore[misc]


def _rows(options: Any, plain: Figures, scratch: Path, preset: str) -> Iterator[Row]:
    runs, given = scratch / preset, scratch / "given.txt"

    def train(model: str, stages: list[str], *flags: Any, steps: int = 0) -> Iterator[Row]:
        steps = steps or STEPS[preset]
        flags += ("--preset", preset, "--steps", steps, "--log-every", steps, "--out", runs / model)
        flags += ("--validations", 1, "--validation-size", 64, "--backend", options.backend)
        whole = script("train", "--model", model, *flags)
        for stage in stages:
            rate = last_rows(runs / model)[stage]["sentences_per_second"]
            yield f"`train.py`, {model}, {stage}", "rate", whole | {"rate": rate}, plain.get(stage)

    def call(model: str, method: str, title: str = "", **keywords: Any) -> Row:
        where = {"run": str(runs / model), "given": str(given), "backend": options.backend}
        figures = job("call", **where, method=method, **keywords)
        return f"{model}, `{method}`{title}", "rate", figures, None

    data = ("--data", *options.test, "--max-length", 32)
    yield from train("seq2seq", ["seq2seq"], *data, "--target-data", *options.test)
    yield call("seq2seq", "rewrite")
    yield call("seq2seq", "rewrite", ", 5 beams", beam=5)
    whole = script("generate", runs / "seq2seq", "--input", given, "--backend", options.backend)
    yield f"`generate.py --input`, {LINES:,} lines", "seconds", whole, None
    yield from train("controlled_vae", ["classifier", "control"], *data)
    yield call("controlled_vae", "classify")
    yield from train("cluster_ae", ["autoencoder"], *data)
    yield call("cluster_ae", "cluster_of")
    tuning = ("--base", runs / "controlled_vae", "--reward", f"{__name__}:has_the")
    yield from train("steer", ["steering"], *tuning, steps=10)
    yield from train("reward", ["policy"], *tuning, "--policy-batch-size", 64, steps=3)
