import numpy as np
import pytest
import reference
from scipy.special import softmax
from support import MOODS, TENSES, share_with, toy_reviews

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run


@pytest.fixture(scope="module")
def model(trained):
    return trained("controlled_vae")


def test_the_classifier_is_a_softmax_for_each_attribute(model):
    sentences = ["the soup was good.", "my view is grim today.", "cake"]
    w = reference.weights_of(model.networks["classifier"])
    features = np.tanh(
        reference.pooled_tokens(
            reference.inside(w, "classifier_features"), model.vocabulary.batch(sentences)
        )
    )
    logits = reference.affine(w, "head", features)
    chances = model.label_chances(sentences, "Tense")
    assert list(chances) == ["past", "present"]
    np.testing.assert_allclose(list(chances.values()), softmax(logits[:, 2:], axis=1).T, atol=1e-5)
    assert model.classify(sentences[:2], "mood") == ["glad", "sad"]
    assert model.classify([], "mood") == []
    with pytest.raises(UserError, match="one of mood, tense"):
        model.classify(sentences)
    with pytest.raises(UserError, match="item 0 is None"):
        model.classify([None], "mood")
    with pytest.raises(UserError, match="--label '1' must name"):
        model.generate(label=1)


@pytest.mark.parametrize("mood", MOODS)
@pytest.mark.parametrize("tense", TENSES)
def test_it_writes_the_asked_labels(model, mood, tense):
    sentences = model.generate(200, label=[mood, tense], novel=False)
    assert share_with(MOODS[mood], sentences) > 0.9
    assert share_with([f" {TENSES[tense]} "], sentences) > 0.9
    assert len(set(sentences)) > 60


def test_rewriting_changes_the_asked_label_and_keeps_the_rest(model, tmp_path, capsys):
    things = ["soup", "bread", "wine", "room", "view", "cake", "tea", "band"]
    (tmp_path / "in.csv").write_text("id,Text\n" + "".join(f"1,my {t} was good.\n" for t in things))
    flags = [model.folder.path, "--input", tmp_path / "in.csv", "--label", "sad"]
    assert run("generate", list(map(str, flags))) == 0
    lines = capsys.readouterr().out.splitlines()
    assert share_with(MOODS["sad"], lines) > 0.8 and share_with([" was "], lines) > 0.8
    assert np.mean([thing in line for thing, line in zip(things, lines, strict=True)]) > 0.6


def test_unlabelled_rows_teach_words_that_no_labelled_row_has(tmp_path):
    rng = np.random.default_rng(0)

    def row(mood, words, label):
        return f"it was {' and '.join(rng.choice(MOODS[mood][words], 3))}.,{label}\n"

    labelled = [row(mood, slice(2), mood) for mood in list(MOODS) * 10]
    unlabelled = [row(mood, slice(4), "") for mood in list(MOODS) * 500]
    (tmp_path / "train.csv").write_text("".join(["text,mood\n", *labelled, *unlabelled]))
    unseen = [row(mood, slice(2, 4), mood) for mood in list(MOODS) * 50]
    (tmp_path / "test.csv").write_text("".join(["text,mood\n", *unseen]))
    data = {"data": tmp_path / "train.csv", "test": tmp_path / "test.csv", "label_column": "mood"}
    model = textgan_tf.train("semi_vae", preset="tiny", out=tmp_path / "run", **data)
    texts, moods = zip(*(line.strip().split(",") for line in unseen), strict=True)
    accuracy = np.mean(np.equal(model.classify(texts), moods))
    assert textgan_tf.evaluate(model, n=20)["accuracy"] == accuracy > 0.95


def test_labels_are_required(tmp_path, corpus_file):
    with pytest.raises(UserError, match="needs labels"):
        textgan_tf.train("controlled_vae", corpus_file, preset="tiny", out=tmp_path / "run")


def test_training_further_keeps_a_classifier_that_was_shared(tmp_path, eager):
    settings = {"preset": "tiny", "label_column": "mood", "train_steps": 2, "classifier_steps": 4}
    settings |= {"data": toy_reviews(tmp_path / "reviews.csv", 100), "share": tmp_path / "shared"}
    textgan_tf.train("semi_vae", out=tmp_path / "a", **settings)
    before = textgan_tf.train("semi_vae", out=tmp_path / "b", **settings)
    after = textgan_tf.train(resume=tmp_path / "b", steps=5)
    tables = [
        model.networks["classifier"].features.embedding.embeddings.numpy()
        for model in (before, after)
    ]
    assert 0 < np.abs(tables[0] - tables[1]).max() < 0.02
