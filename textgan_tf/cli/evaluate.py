"""Score a run, score anybody's samples, or make the paper's Table 1.

DIR                                   also writes DIR/report/
DIR DIR FILE ...                      one table of them all, and a report in runs/comparison
DIR --judge                           how well a pretrained model tells it from real text
--samples FILE --references FILE      needs no TensorFlow
--table1 [data and preset flags]      trains what is missing
"""

import json
from collections.abc import Sequence
from pathlib import Path

from textgan_tf.cli.flags import Parser
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.errors import UserError


def main(arguments: Sequence[str], program: str) -> None:
    parser = Parser(program.format("evaluate"), __doc__)
    add = parser.add_argument_group("Common").add_argument
    add("run", nargs="*", metavar="DIR_OR_FILE", help="run folders, or files of samples")
    for name, doc in (
        ("--samples", "sentences to score"),
        ("--references", "real sentences [for DIR, its test text]"),
        ("--input", "for a seq2seq DIR: the sentences that --references answer"),
        ("--train", "the training text, to look for copies in [for DIR, its own]"),
    ):
        add(name, nargs="+", type=Path, metavar="FILE", help=doc)
    doc = "also score in a pretrained model's features, which it downloads [smollm2]"
    add("--judge", nargs="?", const=True, metavar="MODEL", help=doc)
    add("-n", type=int, help="how many sentences DIR writes [10000, or one for each pair]")
    doc = "for a DIR with labels: the rows a label that a classifier is given [about 50]"
    add("--per-label", type=int, metavar="N", help=doc)
    add("--split", choices=("test", "valid"), help="DIR's references; tune on valid [test]")
    add("--bleu", choices=("sentence", "corpus"), help="mean of sentences, or corpus [sentence]")
    add("--encoder", metavar="DIR", help="the run whose features KDE and Fréchet distance use")
    add("--json", action="store_true", help="print a JSON object, or a list for several")
    add(
        "--out", metavar="DIR", help="where reports go [DIR/report, runs/comparison or runs/table1]"
    )
    add = (table := parser.add_argument_group("Table 1")).add_argument
    add("--table1", action="store_true", help="compare all the models of the paper")
    add("--models", nargs="+", metavar="NAME", help="its rows [the paper's, and lm]")
    add("--seeds", type=int, metavar="N", help="train each row of Table 1 this many times [1]")
    parser.add_training_flags(table)
    parser.add_settings([DecodingConfig])
    given = parser.given(arguments)
    as_json, is_table = given.pop("json", False), given.pop("table1", False)
    runs = given.pop("run", [])
    if not runs and isinstance(given.get("judge"), str) and not is_table and "samples" not in given:
        raise UserError(f"{given['judge']} was taken as the judge; put --judge after the runs")
    if is_table + bool(runs) + ("samples" in given) != 1:
        raise UserError(
            "give one of: run folders or files, --samples with --references, or --table1"
        )

    from textgan_tf.evaluation.report.tables import terminal_scores, terminal_table

    if is_table:
        from textgan_tf.evaluation.table1 import table1

        given.setdefault("out", Path("runs", "table1"))
        result = table1(**given)
    else:
        from textgan_tf.evaluation.evaluate import evaluate

        if len(runs) > 1 and not as_json:
            given = {"out": Path("runs", "comparison"), "as_table": True} | given
        elif runs and Path(runs[0]).is_dir() and not as_json:
            given.setdefault("out", Path(runs[0], "report"))
        result = evaluate(runs if len(runs) > 1 else next(iter(runs), None), **given)
    show = terminal_table if is_table or len(runs) > 1 else terminal_scores
    print(json.dumps(result) if as_json else show(result), flush=True)
