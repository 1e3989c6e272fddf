"""The code in the docs runs."""

import re
import runpy
import shlex
import shutil
import sys

import pytest
from support import ROOT, TINY, run_process

from textgan_tf.cli.main import COMMANDS, run


def blocks(page, language="python"):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_api_example(tmp_path):
    code = "\n".join([*blocks("usage.md"), "print(*model.decode(codes))"])
    done = run_process([sys.executable, "-c", code], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("the ")


@pytest.mark.parametrize("page", ["pairs.md", "control.md"])
def test_the_other_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(page)), names)
    if page == "pairs.md":
        assert names["outputs"][:3] == ["i", "love", "tea"]
    else:
        assert names["model"].classify(["the tea was bad."]) == ["down"]


def test_a_model_or_a_matching_loss_takes_one_file(tmp_path, corpus_file):
    for folder in ("textgan_tf", "zoo"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for number, block in enumerate(blocks("architecture.md")):
        (tmp_path / "zoo" / f"added_{number}.py").write_text(block)
    train = (sys.executable, shutil.copy(ROOT / "train.py", tmp_path), *TINY, "--steps", 2)
    for model, *flags in (
        ("decayed_lm", "--table-decay", 1),
        ("textgan_mm", "--matching", "absolute"),
    ):
        done = run_process([*train, "--data", corpus_file, "--model", model, *flags], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert "table_size" in (tmp_path / "runs/decayed_lm/metrics.jsonl").read_text()


def test_the_tutorial_runs_at_tiny(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for block in blocks("tutorial.md"):
        (tmp_path / block.split()[1]).write_text(block, "utf-8")
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        _, program, *flags = shlex.split(line)
        command = program.removesuffix(".py")
        if command not in COMMANDS:
            runpy.run_path(program)
            continue
        flags += {"train": [*TINY, "--steps", "5"], "evaluate": ["-n", "100"]}.get(command, [])
        assert run(command, flags) == 0, line
        assert capsys.readouterr().out.strip(), line
    assert (tmp_path / "spaces.png").exists()
    assert (tmp_path / "runs/textgan_mmd/report/figure-3.png").exists()


def test_links_and_pictures_exist():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
