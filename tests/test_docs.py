"""The Python in the docs runs."""

import re
import shutil
import sys

from support import ROOT, TINY, run_process


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_api_example(tmp_path):
    code = "\n".join([*python_blocks("usage.md"), "print(*model.decode(codes))"])
    done = run_process([sys.executable, "-c", code], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("the ")


def test_a_model_or_a_matching_loss_takes_one_file(tmp_path, corpus_file):
    for folder in ("textgan_tf", "zoo"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for number, block in enumerate(python_blocks("architecture.md")):
        (tmp_path / "zoo" / f"added_{number}.py").write_text(block)
    train = (sys.executable, shutil.copy(ROOT / "train.py", tmp_path), *TINY, "--steps", 2)
    for model, *flags in (
        ("decayed_lm", "--table-decay", 1),
        ("textgan_mm", "--matching", "absolute"),
    ):
        done = run_process([*train, "--data", corpus_file, "--model", model, *flags], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert "table_size" in (tmp_path / "runs/decayed_lm/metrics.jsonl").read_text()
