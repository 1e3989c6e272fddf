import sys
import zipfile

import pytest
from support import ROOT, TINY, run_process


def test_the_wheel_works_outside_the_checkout_beside_another_zoo(tmp_path, corpus_file):
    pytest.importorskip("hatchling")
    built = run_process(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT
    )
    assert built.returncode == 0, built.stderr
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"textgan_tf"}
    assert (site / "textgan_tf/evaluation/report/page.html").exists()
    (site / "zoo").mkdir()
    (site / "zoo/__init__.py").write_text("raise SystemExit('not our zoo')")

    def textgan(*arguments):
        code = "import sys; from textgan_tf.cli.main import main; sys.exit(main())"
        return run_process(
            [sys.executable, "-c", code, *arguments], {"PYTHONPATH": str(site)}, cwd=tmp_path
        )

    trained = textgan("train", "--model", "ae", *TINY, "--steps", 2, "--data", corpus_file)
    assert trained.returncode == 0 and "textgan generate runs/ae" in trained.stderr
    assert textgan("generate", "runs/ae").stdout == trained.stdout
