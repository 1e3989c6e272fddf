"""Write sentences from a run folder, one a line.

DIR -n 20 --seed 1
DIR -n 50000 --unique --novel
DIR --interpolate "first sentence" "second sentence"
"""

from collections.abc import Sequence

from textgan_tf.cli.flags import Parser, typed_text
from textgan_tf.config import flag
from textgan_tf.decoding.rule import Rule
from textgan_tf.errors import UserError


def main(arguments: Sequence[str], program: str) -> None:
    parser = Parser(program.format("generate"), __doc__)
    add = parser.add_argument
    add("folder", metavar="DIR", help="the run folder")
    add("-n", type=int, help="how many sentences [10]")
    add("--seed", type=int, help="the same seed gives the same sentences [0]")
    add("--prefix", type=typed_text, metavar="TEXT", help="begin every sentence so")
    add("--label", type=typed_text, action="append", help="VALUE or COLUMN=VALUE; may be repeated")
    add("--unique", action="store_true", help="never repeat a sentence")
    add("--novel", action="store_true", help="never write a training sentence")
    add(
        "--interpolate",
        nargs="*",
        type=typed_text,
        metavar="SENTENCE",
        help="walk between two sentences; with none, between two random codes (and two --label)",
    )
    add("--backend", choices=("tensorflow", "jax"), help="what Keras runs on")
    add("--precision", choices=("float32", "bfloat16"), help="[as in training]")
    parser.add_settings("decoding", [Rule])
    given = parser.given(arguments)
    ends, labels = given.pop("interpolate", None), given.get("label", [None])
    where = {name: given.pop(name) for name in ("backend", "precision") if name in given}
    folder = given.pop("folder")
    if ends is not None:
        if len(ends) not in (0, 2) or len(labels) > 2 or (ends and "label" in given):
            raise UserError("--interpolate takes two sentences, or none and up to two --label")
        if extra := set(given) - {"n", "seed", "label"}:
            raise UserError(f"{flag(min(extra))} does not go with --interpolate")

    from textgan_tf.loading import load

    model = load(folder, **where)
    if ends is None:
        sentences = model.stream(**given)
    else:
        first, second = ends or (None, None)
        walk = (given.get("n", 10), given.get("seed", 0), (labels[0], labels[-1]))
        sentences = iter(model.interpolate(first, second, *walk))
    for sentence in sentences:
        print(sentence, flush=True)
