import json
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from support import ROOT, run_process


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

    assert textgan("train", "--list").stdout.split()[0] == "ae"
    scored = textgan("evaluate", "--samples", corpus_file, "--references", corpus_file, "--json")
    assert json.loads(scored.stdout)["bleu4"] == 1
    assert textgan("generate", "--help").stdout.startswith("usage: textgan generate")


def test_the_pins_lie_within_the_packages_ranges():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ranges = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {
        each.name: str(each.specifier)[2:]
        for each in map(Requirement, filter(lambda line: line[:1].isalpha(), lines))
    }
    assert pins.keys() - ranges.keys() == {"pytest"}
    assert all(
        pins[name] in allowed and "==" not in str(allowed) for name, allowed in ranges.items()
    )
