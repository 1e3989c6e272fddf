"""The code in the docs runs."""

import contextlib
import re
import runpy
import shlex
import shutil
import sys

import pytest
from support import ROOT, TINY, eagerly, metrics_rows, run_process

import textgan_tf
from textgan_tf import Stage
from textgan_tf.cli.main import COMMANDS, run


def blocks(page, language="python"):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {}


@pytest.fixture
def only_teacher_forcing_is_long(monkeypatch):
    """The later stages are tested elsewhere. Here they take one step, eagerly."""
    from textgan_tf.training.stage_run import StageRun

    planned, run_stage = Stage.planned_steps, StageRun.run
    is_long = lambda stage: stage.name in ("autoencoder", "vae", "classifier", "seq2seq")  # noqa: E731

    def run_quickly(self):
        with contextlib.nullcontext() if is_long(self.stage) else eagerly():
            run_stage(self)

    monkeypatch.setattr(Stage, "planned_steps", lambda s, *a: planned(s, *a) if is_long(s) else 1)
    monkeypatch.setattr(StageRun, "run", run_quickly)


def test_the_api_example(names, only_teacher_forcing_is_long):
    exec("\n".join(blocks("usage.md")), names)
    assert names["model"].decode(names["codes"]) == ["The cat sees the sea."]


def test_the_keras_examples(names, optimized_graphs):
    first, second = blocks("keras.md")
    exec(first, names)
    written = names["vocabulary"].decode(names["gan"].generate(100))
    assert len(first.splitlines()) <= 25 and len(set(written) & set(names["sentences"])) > 20
    with eagerly():
        exec(second.replace("steps_per_epoch=10", "steps_per_epoch=2"), names)
    assert int(names["game"].steps_taken()) == 2


def test_the_pairs_example(names):
    exec("\n".join(blocks("pairs.md")), names)
    assert names["outputs"][:3] == ["i", "love", "tea"]


def test_the_control_example(names, only_teacher_forcing_is_long):
    exec("\n".join(blocks("control.md")), names)
    assert names["model"].classify(["the tea was bad."]) == ["down"]


def test_a_model_a_decoder_or_a_matching_loss_takes_one_file(tmp_path, corpus_file):
    for folder in ("textgan_tf", "zoo"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for number, block in enumerate(blocks("architecture.md")):
        (tmp_path / "zoo" / f"added_{number}.py").write_text(block)
    code = f"""
import support, textgan_tf
settings = dict(data={str(corpus_file)!r}, preset="tiny", generator="gru")
textgan_tf.train("decayed_lm", table_decay=1e-6, **settings)
with support.eagerly():
    textgan_tf.train("textgan_mm", matching="absolute", steps=1, warmup_steps=0, **settings)
"""
    done = run_process([sys.executable, "-c", code], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    last = metrics_rows(tmp_path / "runs/decayed_lm")[-1]
    assert last["table_size"] > 0 and last["valid_perplexity"] < 4.5


def test_the_tutorial_runs_at_tiny(names, tmp_path, capsys, monkeypatch, eager):
    monkeypatch.setattr("textgan_tf.networks.Decoder.inversion_steps", 2)
    for block in blocks("tutorial.md"):
        (tmp_path / block.split()[1]).write_text(block, "utf-8")
    short = [*TINY, "--steps", "1", "--validation-size", "8"]
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        _, program, *flags = shlex.split(line)
        command = program.removesuffix(".py")
        if command not in COMMANDS:
            runpy.run_path(program)
            continue
        flags += {"train": short, "evaluate": ["-n", "100"]}.get(command, [])
        flags += ["--max-length", "22"] * (command == "train" and "--base" not in flags)
        assert run(command, flags) == 0, line
        assert capsys.readouterr().out.strip(), line
    assert (tmp_path / "spaces.png").exists()
    assert (tmp_path / "runs/textgan_mmd/report/figure-3.png").exists()


def test_the_api_reference_names_everything_public_and_each_has_a_docstring():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    methods = {name: getattr(textgan_tf.TextModel, name) for name in dir(textgan_tf.TextModel)}
    public = {name: getattr(textgan_tf, name) for name in textgan_tf.__all__}
    public |= {name: each for name, each in methods.items() if not name.startswith("_")}
    assert all(each.__doc__ for each in public.values())
    assert {name for name in public if f"`{name}" not in page} == {"accuracy", "decoding_config"}


def test_links_and_pictures_exist():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
