"""Rows for each label, their files, and whether they help a classifier."""

import csv
import json
import shutil

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import ttest_rel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from support import toy_sentences

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run
from textgan_tf.config import registry
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.io.write import as_file
from textgan_tf.data.labels import label_words
from textgan_tf.data.sources import Sources
from textgan_tf.evaluation.usefulness import verdict

SUBJECTS = {"cat": "=Cat", "dog": "Big Dog", "bird": "-1", "child": "child", "farmer": "farm_hand"}
SUBJECTS |= {"sailor": "sea, man"}


def label_of(sentence):
    return next((label for word, label in SUBJECTS.items() if word in sentence), None)


def write_table(path, rows, header=("Kind", "id", "Query")):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([header, *((k, n, text) for n, (text, k) in enumerate(rows))])
    return path


def read_table(path, separator=","):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter=separator))


@pytest.fixture(scope="module")
def table(once):
    rows = [(line, label_of(line)) for line in toy_sentences(900)] + [("zip zap zop.", "rare")] * 30
    return once("subjects.csv", lambda path: write_table(path, rows))


@pytest.fixture(scope="module")
def model(once, table):
    settings = {"column": "query", "label_column": "1", "preset": "tiny", "train_steps": 300}
    return textgan_tf.load(
        once("subjects", lambda out: textgan_tf.train("lm", table, out=out, **settings))
    )


def test_rows_are_new_distinct_and_fit_their_labels(model, table, capsys):
    rows = model.per_label(20, temperature=1.3)
    texts = [row["Query"] for row in rows]
    assert [list(row) for row in rows] == [["Kind", "Query"]] * len(rows)
    assert len(set(texts)) == len(texts)
    assert not set(texts) & {row["Query"] for row in read_table(table)}
    for label in SUBJECTS.values():
        assert [row["Kind"] for row in rows].count(label) == 20
    assert f"kept {len(rows)} of the" in capsys.readouterr().err
    assert rows == model.per_label(20, temperature=1.3) != model.per_label(20, seed=1)

    def share_that_fit(**options):
        rows = model.per_label(100, label="big dog", temperature=2, **options)
        return np.mean([row["Kind"] == "Big Dog" and "dog" in row["Query"] for row in rows])

    assert share_that_fit(filter=False) + 0.1 < share_that_fit() > 0.85


def test_a_label_that_runs_dry_is_named_and_the_others_are_written(model, capsys):
    rows = model.per_label(5, top_k=3, temperature=0.4)
    assert len(rows) == 5 * len(SUBJECTS)
    assert "ran dry before 5 rows: rare (0)." in capsys.readouterr().err


def test_the_command_writes_the_apis_rows_and_replaces_nothing_silently(model, tmp_path, capsys):
    def generate(*flags):
        return run("generate", [str(model.folder.path), *map(str, flags)])

    rows = model.per_label(3)
    for name in ("a.jsonl", "a.CSV", "a.tsv"):
        assert generate("--per-label", 3, "--out", tmp_path / name) == 0
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())) == rows
    as_text = [row | {"Kind": row["Kind"].replace("=", "'=")} for row in rows]
    assert read_table(tmp_path / "a.CSV") == read_table(tmp_path / "a.tsv", "\t") == as_text

    capsys.readouterr()
    assert generate("--per-label", 3) == 0
    assert capsys.readouterr().out == (before := (tmp_path / "a.CSV").read_text())
    for flags, message in (
        (("--out", tmp_path / "a.CSV"), "--overwrite"),
        (("--out", tmp_path / "a.xlsx"), ".jsonl"),
        (("--out", tmp_path / "no" / "a.txt"), "a folder that exists"),
        (("--no-filter",), "needs --per-label"),
        (("--per-label", 0), "at least 1"),
    ):
        assert generate(*flags) == 2
        assert message in capsys.readouterr().err
    assert (tmp_path / "a.CSV").read_text() == before
    assert generate("--out", tmp_path / "a.CSV", "--overwrite") == 0
    assert read_table(tmp_path / "a.CSV") == [{"Query": line} for line in model.generate()]
    assert generate("--out", tmp_path / "a.txt") == 0
    assert (tmp_path / "a.txt").read_text().splitlines() == model.generate()
    assert len(list(tmp_path.iterdir())) == 4


@example("=1", ".csv")
@given(st.text(st.sampled_from('=+-@ ,"\t1.a('), min_size=1), st.sampled_from([".csv", ".tsv"]))
def test_a_cell_comes_back_and_is_no_formula(cell, suffix):
    text = as_file(["text", "b"], [{"text": cell, "b": ""}], suffix)
    found = list(csv.reader(text.splitlines(), delimiter=",\t"[suffix == ".tsv"]))[1][0]
    assert found in (cell, f"'{cell}")
    assert found.strip()[:1] not in set("=@")
    assert found.strip()[:1] not in set("=+-@") or set(found.strip()[1:]) <= set("1.")


def test_a_labelled_language_model_sums_over_its_labels(model):
    lines, labels = toy_sentences(5, seed=3), model.vocabulary.labels
    tokens, joint = model.vocabulary.batch(lines), []
    for one_hot, share in zip(np.eye(7, dtype="f4"), labels.shares, strict=True):
        z = np.tile([0, *one_hot], (5, 1)).astype("f4")
        losses = model.networks["generator"].negative_log_likelihood(z, tokens).numpy()
        joint.append(np.log(share) - losses.sum(axis=1))
    found, exact = model.log_probability(lines), logsumexp(joint, axis=0)
    assert (found <= exact + 1e-4).all()
    np.testing.assert_allclose(found, exact, atol=0.05)
    words = np.count_nonzero(tokens)
    assert model.likelihood(lines)["perplexity"] == pytest.approx(np.exp(-found.sum() / words))


def test_evaluate_says_whether_the_rows_helped(model, table, tmp_path):
    held_out = [(line, label_of(line)) for line in toy_sentences(200, seed=9)]
    held_out[:20] = [(line, "child") for line, _ in held_out[:20]]
    references = write_table(tmp_path / "test.csv", held_out)
    scores = textgan_tf.evaluate(model, references=references, column="Query", n=700, per_label=10)
    real = read_table(table)
    words = TfidfVectorizer(sublinear_tf=True).fit(row["Query"] for row in real)
    classifier = LogisticRegression(C=10).fit(
        words.transform(row["Query"] for row in real), [row["\ufeffKind"] for row in real]
    )
    lines, labels = zip(*held_out, strict=True)
    assert scores["classifier_real"] == classifier.score(words.transform(lines), labels) < 1
    assert scores["classifier_generated"] > 0.8 and scores["classifier_both_std"] < 0.01
    assert scores["verdict"].startswith("No clear effect")
    fits = [label_of(line) == k for k in SUBJECTS.values() for line in model.generate(99, label=k)]
    assert scores["label_agreement"] == pytest.approx(np.mean(fits), abs=0.05)
    assert scores["worst_labels"].count("%") == 5
    unlabelled = textgan_tf.evaluate(model, references=list(lines), n=50)
    assert "--references" in unlabelled["verdict"] and "classifier_real" not in unlabelled
    (tmp_path / "plain.txt").write_text("\n".join(lines))
    with pytest.raises(UserError, match="is plain text"):
        textgan_tf.evaluate(model, references=tmp_path / "plain.txt", column="Query", n=50)


@pytest.mark.parametrize("flipped", [0, 2, 6, 30])
def test_the_verdict_is_a_paired_test(flipped):
    before = np.arange(100) % 2 == 0
    after = before | (np.arange(100) < 2 * flipped)
    is_clear = bool(flipped and ttest_rel(1.0 * after, 1.0 * before).statistic > 2)
    assert verdict(before, np.tile(after, (3, 1)), 5).startswith("It helped") == is_clear
    assert verdict(after, np.tile(before, (3, 1)), 5).startswith("It did harm") == is_clear


def test_hundreds_of_labels_with_two_rows_each_are_all_trained_on(tmp_path):
    rows = [(line, f"kind {n // 2}") for n, line in enumerate(toy_sentences(1200))]
    config = registry.find("lm").configure("tiny", label_column="kind", column="query")
    corpus = load_corpus(Sources([write_table(tmp_path / "many.csv", rows)]), config)
    assert np.bincount(corpus.train.labels[:, 0]).tolist() == [2] * 600
    with pytest.raises(UserError, match="most have one sentence"):
        textgan_tf.train("lm", tmp_path / "many.csv", column="query", label_column="id")


def test_a_pretrained_run_reads_its_labels_and_keeps_its_label_model(tiny_model, table, tmp_path):
    assert list(map(label_words, ["card_arrival", "TopUp.failed", "-1.5"])) == [
        "card arrival",
        "top up failed",
        "-1.5",
    ]
    bert = shutil.copytree(tiny_model("bert"), tmp_path / "bert")
    settings = {"column": "query", "label_column": "kind", "preset": "tiny", "learning_rate": 0.01}
    settings |= {"generator": str(tiny_model("gpt2")), "label_model": str(bert)}
    textgan_tf.train("lm", table, out=tmp_path / "run", **settings)
    shutil.rmtree(bert)
    model = textgan_tf.load(tmp_path / "run")
    generator, tokenizer = model.networks["generator"], model.vocabulary.tokenizer
    assert {"big dog:", "farm hand:"} < set(tokenizer.decode(generator.leads))
    assert model.label_classifier.embedder
    assert model.label_classifier.agrees(["my cat sees a boat.", "a dog."], np.array([1, 2])).all()
    assert [row["Kind"] for row in model.per_label(3, label="child")] == ["child"] * 3

    # Its prompt is read as any other tokens are.
    plain = type(generator).from_config(generator.get_config() | {"label_sizes": [], "prompts": []})
    plain.set_weights(generator.get_weights())
    z, tokens = model.sample_codes(1, label="big dog"), model.vocabulary.batch(["a dog."])
    prompt = tokenizer.encode_prefix("big dog:")
    joined = np.concatenate([prompt, tokens[0]])[None, : tokens.shape[1]].astype("i4")
    np.testing.assert_allclose(
        generator((z, tokens))[0, :3], plain((z, joined))[0, len(prompt) :][:3], atol=1e-3
    )


def test_all_beams_are_printed_the_best_first(textgan_run, trained, tmp_path, capsys):
    model, lines = trained("textgan_mmd"), ["the cat sees a boat.", "", "my dog finds the tree."]
    beams = model.rewrite(lines, beam=3, all_beams=True)
    assert [each[0] for each in beams] == model.rewrite(lines, beam=3)
    assert beams[1] == [""] * 3 and beams[2] == model.beams(model.encode(lines[2], False), 3)
    (tmp_path / "in.txt").write_text("\n".join(lines))
    flags = [str(textgan_run), "--input", str(tmp_path / "in.txt"), "--all-beams"]
    assert run("generate", [*flags, "--beam", "3"]) == 0
    assert capsys.readouterr().out.splitlines() == [line for each in beams for line in each]
    assert run("generate", flags) == 2
