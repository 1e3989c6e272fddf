"""Write sentences from a run folder, one a line.

DIR -n 20 --seed 1
DIR -n 50000 --unique
DIR --per-label 100 --out more.csv
DIR --interpolate "first sentence" "second sentence"
DIR --input FILE --beam 5
DIR --export PATH
"""

import argparse
import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgan_tf.cli.flags import Parser, typed_text
from textgan_tf.config import TextSettings, flag
from textgan_tf.console import say
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.errors import UserError

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

Load = Callable[[str], "TextModel"]


def main(arguments: Sequence[str], program: str) -> None:
    parser = Parser(program.format("generate"), __doc__)
    add = parser.add_argument_group("Common").add_argument
    add("folder", metavar="DIR", help="the run folder")
    add("-n", type=int, help="how many sentences [10]")
    add("--seed", type=int, help="the same seed gives the same sentences [0]")
    add("--prefix", type=typed_text, metavar="TEXT", help="begin every sentence so")
    add("--label", type=typed_text, action="append", help="VALUE or COLUMN=VALUE; may be repeated")
    add("--out", type=Path, metavar="FILE", help="write to a .txt, .csv, .tsv or .jsonl file")
    add("--overwrite", action="store_true", help="replace that file")
    add("--unique", action="store_true", help="never repeat a sentence")
    add(
        "--novel",
        action=argparse.BooleanOptionalAction,
        help="never write a line of your text [on]",
    )
    add(
        "--interpolate",
        nargs="*",
        type=typed_text,
        metavar="SENTENCE",
        help="walk between two sentences; with none, between two random codes (and two --label)",
    )
    add("--cluster", metavar="NAME", help="write from this cluster, such as 3 or 3.1")
    add("--clusters", action="store_true", help="list the clusters, with -n examples of each [3]")
    add("--export", type=Path, metavar="PATH", help="write a SavedModel that returns strings")
    add("--backend", choices=("tensorflow", "jax"), help="what Keras runs on")
    add("--precision", choices=("float32", "bfloat16"), help="[as in training]")
    add = parser.add_argument_group("Labelled rows").add_argument
    add("--per-label", type=int, metavar="N", help="write N distinct rows for each label, as CSV")
    add(
        "--filter",
        action=argparse.BooleanOptionalAction,
        help="keep a row only if a classifier of the real rows agrees with its label [on]",
    )
    add = parser.add_argument_group("A sentence for each given one").add_argument
    add("--input", type=Path, metavar="FILE", help="translate these, or rewrite them under --label")
    add(
        "--column",
        type=typed_text,
        help="the column of a table as --input: its name, or number from 1",
    )
    add("--encoding", help="the encoding of --input [utf-8]")
    add("--all-beams", action="store_true", help="print --beam lines for each, the best first")
    add("--reverse", metavar="DIR", help="rerank the beams by this run, trained the other way")
    add("--reverse-weight", type=float, metavar="W", help="its share of a beam's score [0.3]")
    add("--attention", type=Path, metavar="PNG", help="draw where the first four sentences look")
    parser.add_settings([DecodingConfig])
    given = parser.given(arguments)
    where = {name: given.pop(name) for name in ("backend", "precision") if name in given}
    folder = given.pop("folder")
    mode = next((name for name in _MODES if name in given), "")
    act, allowed = _MODES[mode]
    if extra := set(given) - {mode, *allowed}:
        needed = next((name for name, (_, takes) in _MODES.items() if min(extra) in takes), "")
        problem = f"does not go with {flag(mode)}" if mode else f"needs {flag(needed)}"
        raise UserError(f"{flag(min(extra))} {problem}")

    from textgan_tf.data.io.write import as_file, require_writable, write_rows
    from textgan_tf.inference.loading import load

    out, overwrite = given.pop("out", None), given.pop("overwrite", False)
    if out:
        require_writable(out, overwrite)
    elif overwrite:
        raise UserError("--overwrite needs --out")
    opened = functools.cache(functools.partial(load, **where))
    results = act(opened, folder, given)
    if not out and mode != "per_label":
        for line in results:
            print(line, flush=True)
        return
    columns = opened(folder).record.column_names
    if mode != "per_label":
        columns = {name: place for name, place in columns.items() if not place}
        results = [dict.fromkeys(columns, line) for line in results]
    if out:
        write_rows(out, list(columns), results, overwrite)
        say(f"Saved {len(results):,} rows in {out}.")
    else:
        print(as_file(list(columns), results, ".csv"), end="", flush=True)


def _per_label(load: Load, folder: str, given: dict[str, Any]) -> list[dict[str, str]]:
    given.pop("unique", None)  # they always are
    return load(folder).per_label(given.pop("per_label"), **given)


def _sample(load: Load, folder: str, given: dict[str, Any]) -> Iterable[str]:
    return load(folder).stream(**given)


def _interpolate(load: Load, folder: str, given: dict[str, Any]) -> Iterable[str]:
    ends, labels = given["interpolate"], given.get("label", [None])
    if len(ends) not in (0, 2) or len(labels) > 2 or (ends and "label" in given):
        raise UserError("--interpolate takes two sentences, or none and up to two --label")
    first, second = ends or (None, None)
    walk = (given.get("n", 10), given.get("seed", 0), (labels[0], labels[-1]))
    return load(folder).interpolate(first, second, *walk)


def _list_clusters(load: Load, folder: str, given: dict[str, Any]) -> Iterable[str]:
    for name, share, examples in load(folder).clusters(given.get("n", 3), given.get("seed", 0)):
        indent = "    " * name.count(".")
        yield f"{indent}cluster {name} ({share:.1%})"
        yield from (f"{indent}    {example}" for example in examples)


def _export(load: Load, folder: str, given: dict[str, Any]) -> Iterable[str]:
    load(folder).export(given["export"])
    say(
        f"Saved in {given['export']}. It has no --novel filter, so it may write lines of your text."
    )
    return []


def _rewrite(load: Load, folder: str, given: dict[str, Any]) -> Iterable[str]:
    from textgan_tf.data.io.inputs import as_sources
    from textgan_tf.data.io.read import SourceReader
    from textgan_tf.storage import atomic_write

    reading = {name: given.pop(name) for name in ("column", "encoding") if name in given}
    reader = SourceReader(TextSettings(**reading))
    inputs = [text for (text,) in reader.rows(as_sources(given.pop("input"))[0])]
    reader.finish()
    picture = given.pop("attention", None)
    if picture and picture.suffix.lower() != ".png":
        raise UserError(f"--attention names a picture to write, such as map.png, not {picture}")
    model = load(folder)
    if "reverse" in given:
        given["reverse"] = load(given["reverse"])
    answers = model.rewrite(inputs, **given)
    if given.get("all_beams"):
        yield from (beam for beams in answers for beam in beams)
        answers = [beams[0] for beams in answers]
    else:
        yield from answers
    if picture:
        from textgan_tf.evaluation.report.figures import attention_maps

        png = attention_maps(model, inputs, answers)
        with atomic_write(picture) as file:
            file.write(png)


_OUT = ("out", "overwrite")
_WRITING = ("seed", "prefix", "label", *_OUT, *DecodingConfig.names())
_REWRITING = ("column", "encoding", "reverse", "reverse_weight", "attention", "all_beams")
# The flag that chooses a mode: what it does, and the other flags that it takes.
_MODES: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "export": (_export, ()),
    "interpolate": (_interpolate, ("n", "seed", "label", *_OUT)),
    "clusters": (_list_clusters, ("n", "seed")),
    "input": (_rewrite, (*_WRITING, *_REWRITING)),
    "per_label": (_per_label, (*_WRITING, "filter", "novel", "unique")),
    "": (_sample, (*_WRITING, "n", "unique", "novel", "cluster")),
}
