import csv
import json
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from support import toy_pairs, toy_sentences

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run

HOSTILE = r"=1+1 <script>alert(1)</script> \input{x} 50% a_b | [x](y) *z* &amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_hostile_sentence_stays_text_in_every_output(trained, tmp_path, monkeypatch):
    model = trained("textgan_mmd")
    monkeypatch.setattr(model, "generate", lambda n, **_: [HOSTILE] * n)
    monkeypatch.setattr(model, "interpolate", lambda **_: [HOSTILE])
    textgan_tf.evaluate(model, n=20, out=tmp_path)
    markdown = MarkdownIt("commonmark").enable("table").render((tmp_path / "report.md").read_text())
    for page in (Page((tmp_path / "report.html").read_text()), Page(markdown)):
        assert HOSTILE in page.texts and not page.tags & {"script", "a", "em"}
    assert ["textgan_mmd", f"'{HOSTILE}"] in csv.reader(
        (tmp_path / "samples.csv").read_text().splitlines()
    )
    latex = (tmp_path / "report.tex").read_text()
    assert r"\textbackslash{}input\{x\} 50\% a\_b" in latex and r"\input" not in latex
    assert HOSTILE in json.loads((tmp_path / "report.json").read_text())["samples"]["textgan_mmd"]


def test_table1_has_nine_rows_carries_on_and_retrains_nothing(tmp_path, capsys, monkeypatch, eager):
    monkeypatch.setattr("textgan_tf.evaluation.table1.SAMPLES", 400)
    data, out = tmp_path / "toy.txt", tmp_path / "table"
    data.write_text("\n".join(toy_sentences(400)))
    arguments = [
        "--table1",
        "--preset",
        "tiny",
        "--steps",
        "1",
        "--data",
        str(data),
        "--out",
        str(out),
    ]
    assert run("evaluate", arguments) == 0
    first = capsys.readouterr()
    rows = json.loads((out / "table1.json").read_text())["rows"]
    assert list(rows) == [
        "ae",
        "vae",
        "seqgan",
        "textgan_mm",
        "textgan_cm",
        "textgan_mmd",
        "textgan_mmd_l",
        "lm",
        "real",
    ]
    for scores in rows.values():
        assert all(
            scores[key].keys() == {"mean", "std"}
            for key in ("bleu4", "kde", "self_bleu4", "copied")
        )
    assert (
        rows["real"]["bleu4"]["mean"] > rows["ae"]["bleu4"]["mean"]
        and rows["real"]["bleu4"]["std"] > 0
    )
    assert "The tuned method" in first.out and "Every TextGAN beats the AE" in first.out
    assert "The paper's figures" in first.out and first.err.count("shared with") == 3 * 3 + 1
    assert {path.suffix for path in out.glob("table1.*")} == {".json", ".csv", ".md", ".tex"}

    (out / "seed0/vae/weights.npz").unlink()  # as if killed just before its last save
    assert run("evaluate", arguments) == 0
    second = capsys.readouterr()
    assert second.out == first.out
    assert second.err.count("plan:") == 1 and "resuming vae at step 1" in second.err
    with pytest.raises(UserError, match="other --steps"):
        textgan_tf.table1(out, "tiny", data=data, steps=3)


def test_table1_by_the_papers_method_with_chosen_rows(tmp_path, monkeypatch, tiny_model, eager):
    monkeypatch.setattr("textgan_tf.evaluation.table1.SAMPLES", 200)
    monkeypatch.setattr("textgan_tf.networks.Decoder.inversion_steps", 2)
    (tmp_path / "tales.txt").write_text("\n".join(toy_sentences(200)))
    (tmp_path / "other.txt").write_text("\n".join(toy_pairs(200)[1]))
    settings = {"data": sorted(tmp_path.iterdir()), "test": toy_sentences(200, 1), "steps": 1}
    settings |= {"method": "paper", "models": ["textgan_mmd", "gan"], "judge": tiny_model("gpt2")}
    result = textgan_tf.table1(tmp_path / "table", "tiny", **settings)
    assert list(result["rows"]) == ["textgan_mmd", "gan", "real"] and result["method"] == "paper"
    assert all({"detector", "kde", "near_copied"} < row.keys() for row in result["rows"].values())
    assert result["rows"]["gan"]["detector"]["mean"] > result["rows"]["real"]["detector"]["mean"]
    checked = " ".join(claim["claim"] for claim in result["claims"])
    assert all(word in checked for word in ("collapses", "covariances", "0.05", "styles"))
    assert textgan_tf.load(tmp_path / "table/seed0/gan").config.start == "paper"
    with pytest.raises(UserError, match="cannot join"):
        textgan_tf.table1(tmp_path / "table", models=["seq2seq"])


def test_runs_and_files_share_one_table_and_one_report(trained, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("textgan_tf.networks.Decoder.inversion_steps", 2)
    (tmp_path / "theirs.txt").write_text("\n".join(toy_sentences(150, 5)))
    folders = [str(trained(name).folder.path) for name in ("lm", "textgan_mmd", "vae")]
    assert run("evaluate", [*folders, "theirs.txt"]) == 0
    assert "* is the best" in capsys.readouterr().out
    result = json.loads((tmp_path / "runs/comparison/report.json").read_text())
    assert list(result["rows"]) == ["lm", "textgan", "vae", "theirs.txt", "real"]
    assert result["rows"]["lm"]["bleu4_margin"]["mean"] == 0
    assert all("samples:150|" in each[0] for each in result["signatures"].values() if each)
    ours, theirs = result["interpolations"].values()
    assert (ours[0], ours[-1]) == (theirs[0], theirs[-1])
    texts = Page((tmp_path / "runs/comparison/report.html").read_text()).texts
    order = [result["summary"][0], result["samples"]["lm"][0], "Table 1: scores"]
    assert sorted(order, key=texts.index) == order
