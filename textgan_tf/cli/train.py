"""Train a model.

--model textgan_mmd                       the built-in corpus, in a few minutes
--model vae --data my.txt --out runs/my   your own sentences, one a line
--resume runs/my                          carry on after an interruption
--base runs/my --reward module:function   fine-tune it for a reward of your own
--model vae --base runs/my --data new.txt go on training it on new text
"""

import shlex
from collections.abc import Sequence

from textgan_tf.cli.flags import Parser
from textgan_tf.config import registry
from textgan_tf.console import say


def main(arguments: Sequence[str], program: str) -> None:
    parser = Parser(program.format("train"), __doc__)
    common = parser.add_argument_group("Common (in brackets: the default, under the quick preset)")
    common.add_argument("--model", dest="name", help="which model; see --list")
    common.add_argument("--list", action="store_true", help="list the models")
    common.add_argument("--out", metavar="DIR", help="the run folder [runs/NAME]")
    common.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    common.add_argument("--resume", metavar="DIR", help="continue this run")
    common.add_argument(
        "--base", metavar="DIR", help="start from this run: for new text, or a reward"
    )
    parser.add_training_flags(common)
    hosts = parser.add_argument_group("Several runs, and several hosts (with --backend jax)")
    hosts.add_argument("--share", metavar="DIR", help="reuse stages that other runs left here")
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="where process 0 listens")
    hosts.add_argument("--processes", type=int, metavar="N", help="how many take part")
    hosts.add_argument("--process-id", type=int, metavar="I", help="this one's number, from 0")
    given = parser.given(arguments)
    if given.pop("list", False):
        for name in registry.list_models():
            print(f"{name:16}{registry.find(name).summary}")
        return

    from textgan_tf.runs.folder import SAMPLES
    from textgan_tf.training.session import train

    model = train(**given)
    if given.get("process_id"):
        return
    folder = model.folder.path
    lines = (folder / SAMPLES).read_text("utf-8").splitlines()
    for line in lines[:10]:
        print(line, flush=True)
    if len(lines) < 10:
        say("Nearly all that this model writes is a line of your own text, which is not shown.")
    quoted = shlex.quote(str(folder))
    first = (
        "--input FILE"
        if "reader" in model.networks
        else "-n 20" + " --no-novel" * (len(lines) < 20)
    )
    say(f"\nSaved in {folder}. Next:\n  {program.format('generate')} {quoted} {first}")
    if model.config.label_columns and model.vocabulary.labels:
        say(f"  {program.format('generate')} {quoted} --per-label 100 --out more.csv")
    if "encoder" in model.networks:
        say(f"  {program.format('generate')} {quoted} --interpolate")
    say(f"  {program.format('evaluate')} {quoted}\n  tensorboard --logdir {quoted}")
    could_take_one = model.recipe.pretrained is not None and model.config.method == "tuned"
    if could_take_one and not model.record.starts_from_weights:
        say(
            "For sentences that read much better, train with --generator distilgpt2. It downloads"
            " a pretrained model of 350 MB."
        )
