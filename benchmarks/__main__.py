"""Time each feature, through the Python API and the command line, and print a Markdown table.

Run it on an idle machine. A --yardstick is a command whose last line is a JSON object with any of
these keys: textgan_mmd, ae, sample, seqgan_mle and seq2seq in sentences a second, and rollouts in
seconds.
"""

import argparse
import importlib.util
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.processes import Figures, Row, job, last_rows, measure, script
from benchmarks.wider_zoo import zoo
from textgan_tf.config import TextSettings, flag
from textgan_tf.data.examples import read_text
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer

PAPER = {"preset": "paper", "vocab_size": 20000, "max_length": 32}
AUTHORS = {"model": "seqgan", "preset": "paper", "vocab_size": 5000, "max_length": 20}
GAMES = ("textgan_mmd", "textgan_mmd_l", "textgan_mm", "textgan_cm")
TEACHER_FORCING = {"ae": "autoencoder", "vae": "vae", "lm": "mle"}
FAST_BLEU = """
import sys
from fast_bleu import BLEU, SelfBLEU
samples, references = ([line.split() for line in open(path)] for path in sys.argv[1:])
weights = {n: [1 / n] * n for n in range(2, 6)}
BLEU(references, weights).get_score(samples), SelfBLEU(samples, weights).get_score()
"""


def models(options: Any, plain: Figures, scratch: Path) -> Iterator[Row]:
    common = {"data": options.data, "backend": options.backend}
    game = {"stage": "game", "model": "textgan_mmd", **PAPER, **common}
    for name in GAMES:
        yield f"game, {name}", "rate", job("train", **game | {"model": name}), plain.get(GAMES[0])
    for title, change in (
        ("full length", {"full_length": True}),
        ("float32", {"precision": "float32"}),
    ):
        yield f"game, {title}", "rate", job("train", **game | change), plain.get(GAMES[0])
    for name, stage in TEACHER_FORCING.items():
        figures = job("train", stage=stage, model=name, **PAPER, **common)
        yield f"training, {name}", "rate", figures, plain.get("ae")
    yield "sampling", "rate", job("sample", model=GAMES[0], **PAPER, **common), plain.get("sample")
    quick = {"model": GAMES[0], "preset": "quick", **common}
    for stage in ("autoencoder", "game"):
        yield f"quick preset, {stage}", "rate", job("train", stage=stage, **quick), None
    yield "quick preset, sampling", "rate", job("sample", **quick), None


def seqgan(options: Any, plain: Figures, scratch: Path) -> Iterator[Row]:
    setup = {"data": options.data, "backend": options.backend, **AUTHORS}
    yield "SeqGAN roll-outs", "seconds", job("rollouts", **setup), plain.get("rollouts")
    yield "SeqGAN likelihood", "rate", job("train", stage="mle", **setup), plain.get("seqgan_mle")


def commands(options: Any, plain: Figures, scratch: Path) -> Iterator[Row]:
    for name in ("--help", "--list"):
        yield f"`train.py {name}`", "seconds", script("train", name), None
    run = scratch / "run"
    flags = [part for name, value in PAPER.items() for part in (flag(name), value)]
    flags += ["--data", *options.data, "--backend", options.backend, "--out", run]
    flags += ["--steps", 16, "--log-every", 16, "--validations", 1, "--validation-size", 256]
    whole = script("train", "--model", GAMES[0], *flags)
    rows = last_rows(run)
    for stage, yardstick in (("autoencoder", "ae"), ("game", GAMES[0])):
        figures = {"gb": whole["gb"], "rate": rows[stage]["sentences_per_second"]}
        figures |= {"length": rows[stage]["length"]} if stage == "game" else {}
        yield f"`train.py`, {stage}", "rate", figures, plain.get(yardstick)
    figures = script("generate", run, "-n", 10_000, "--backend", options.backend)
    yield "`generate.py`, first sentence", "first_line", figures, None
    yield "`generate.py -n 10000`", "seconds", figures, None


def text(options: Any, plain: Figures, scratch: Path) -> Iterator[Row]:
    for title, data in (
        ("reading", options.data),
        ("reading, ten times as much", options.data * 10),
    ):
        figures = job("read", data=data)
        yield f"{title} ({figures['lines']:,} lines)", "seconds", figures, None


def scoring(options: Any, plain: Figures, scratch: Path) -> Iterator[Row]:
    sides = {"samples": (options.data, 10_000), "references": (options.test, 10**9)}
    for name, (files, count) in sides.items():
        lines = read_text(files, SourceReader(TextSettings())).spread(count)
        (scratch / name).write_text("\n".join(map(" ".join, ScoreTokenizer()(lines).sentences())))
    peer = None
    if importlib.util.find_spec("fast_bleu"):
        peer = measure(sys.executable, "-c", FAST_BLEU, *(scratch / name for name in sides))
    flags = [part for name in sides for part in (f"--{name}", scratch / name)]
    figures = script("evaluate", *flags, "--tokens", "space")
    yield "`evaluate.py --samples`, against fast-bleu", "seconds", figures, peer and peer["seconds"]  # type: ignore[misc]


def _cells(row: Row, ceilings: Figures) -> list[str]:
    title, key, figures, yardstick = row
    value, is_rate = figures[key], key == "rate"
    show = "{:,.0f}/s".format if is_rate else "{:.2f} s".format
    ceiling = ceilings["float32"] if "float32" in title else max(ceilings.values())
    return [
        title,
        show(value),
        show(yardstick) if yardstick else "",
        f"{value / yardstick if is_rate else yardstick / value:.1f}x" if yardstick else "",
        f"{figures['length']:.1f}" if "length" in figures and "evaluate" not in title else "",
        f"{figures['gflops'] / ceiling:.0%}" if "gflops" in figures else "",
        f"{figures['compile']:.1f} s" if "compile" in figures else "",
        f"{figures['gb']:.1f} GB",
    ]


def main() -> None:
    groups = {group.__name__: group for group in (models, seqgan, commands, zoo, text, scoring)}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--data", nargs="+", required=True, help="training text")
    parser.add_argument("--test", nargs="+", required=True, help="references for scoring")
    parser.add_argument("--yardstick", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--backend", choices=("tensorflow", "jax"), default="tensorflow")
    options = parser.parse_args()

    plain: Figures = {}
    for command in options.yardstick:
        plain |= measure(*shlex.split(command))
    ceilings = {
        precision: job("ceiling", {"KERAS_BACKEND": options.backend}, precision=precision)["gflops"]
        for precision in ("float32", "bfloat16")
    }
    print("Matmul ceiling:", ", ".join(f"{v:,.0f} GFLOP/s in {k}" for k, v in ceilings.items()))
    print("\n| Job | Ours | Yardstick | Ratio | Length | Of ceiling | Compiling | Peak memory |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            for row in groups[name](options, plain, Path(scratch)):
                print("|", " | ".join(_cells(row, ceilings)), "|", flush=True)


if __name__ == "__main__":
    main()
