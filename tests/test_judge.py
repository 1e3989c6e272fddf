"""The judge's models and measures, near copies, and the oracle."""

import json
import shutil

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from support import SHARED, needs_shared_data, toy_sentences

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run
from textgan_tf.data import oracle
from textgan_tf.data.hub import fetch
from textgan_tf.data.text import Text
from textgan_tf.evaluation.judge import find_judge, levelled
from textgan_tf.metrics import judged
from textgan_tf.metrics.copies import is_near_copy

FAMILIES = ("gpt2", "llama", "bert")
KEYS = {"detector", "judge_frechet", "mauve", "precision", "recall"}


@pytest.mark.parametrize("family", FAMILIES)
def test_sentence_vectors_equal_keras_nlps(family, tiny_model, monkeypatch, eager):
    from textgan_tf.networks.pretrained.embedder import SentenceEmbedder
    from textgan_tf.networks.pretrained.loading import backbone_of

    monkeypatch.setattr("textgan_tf.backend.gains_from_bfloat16", lambda: False, raising=False)
    model, lines = fetch(str(tiny_model(family)), "--judge", FAMILIES), toy_sentences(9) * 2
    vectors, backbone = SentenceEmbedder.of(model, 16)(lines), backbone_of(model, 2)
    for line, vector in list(zip(lines, vectors, strict=True))[::5]:
        ids = np.array([model.tokenizer.encode(line if family == "bert" else f"\n{line}\n").ids])
        inputs = {"token_ids": ids, "padding_mask": np.ones_like(ids)}
        if family == "bert":
            states = backbone(inputs | {"segment_ids": 0 * ids})["sequence_output"][0]
        else:
            states = backbone(inputs)[0, 1:]
        tolerance = 5e-4 if family == "bert" else 2e-5  # keras-nlp approximates BERT's GELU
        np.testing.assert_allclose(vector, np.mean(states, axis=0), atol=tolerance)


@pytest.mark.parametrize("shift", [0.0, 0.4, 1.0])
def test_mauve_equals_its_authors(shift):
    mauve = pytest.importorskip("mauve")
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(30, 12))
    real, fake = (centres[rng.integers(30, size=600)] + rng.normal(0, 0.4, (600, 12)) for _ in "ab")
    fake[:, :2] += shift
    theirs = mauve.compute_mauve(p_features=real, q_features=fake)
    assert judged.mauve_of_histograms(theirs.p_hist, theirs.q_hist) == pytest.approx(theirs.mauve)
    assert judged.judged_scores(real, fake)["mauve"].value == pytest.approx(theirs.mauve, abs=0.07)


def test_precision_and_recall_by_brute_force_and_in_meaning():
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(2, 300, 8))
    radii = np.sort(cdist(real, real), axis=1)[:, 4]
    assert judged.covered_share(real, fake + 1) == (cdist(fake + 1, real) <= radii).any(1).mean()

    modes = 6 * np.eye(8)[rng.integers(4, size=300)]
    same, narrow = (judged.judged_scores(real + modes, fake + m) for m in (modes, modes[0]))
    assert abs(same["detector"].value - 0.5) < 0.08 and narrow["detector"].value > 0.8
    assert narrow["precision"].value > 0.8 and narrow["recall"].value < 0.3 < same["recall"].value
    assert narrow["judge_frechet"].value > 20 * same["judge_frechet"].value


def test_case_and_spacing_are_levelled():
    typed = ["It isn’t  John's (Yet), no!", "it is n't john 's ( yet ) , no !"]
    assert levelled(Text.from_lines(typed)) == ["it isn't john's ( yet ), no!"] * 2


def test_files_are_judged_beside_real_text(tiny_model, tmp_path, capsys, eager):
    lines = {"real": toy_sentences(500), "good": toy_sentences(250, 1)}
    lines["bad"] = [" ".join(line.split()[::-1]) for line in toy_sentences(300, 2)]
    for name, each in lines.items():
        (tmp_path / name).write_text("\n".join(each))
    files, judge = [str(tmp_path / name) for name in lines], str(tiny_model("llama"))
    assert run("evaluate", [*files[1:], "--references", files[0], "--judge", judge, "--json"]) == 0
    good, bad = json.loads(capsys.readouterr().out)
    assert (good["name"], bad["name"]) == ("good", "bad") and good.keys() > KEYS
    assert max(good["detector"], good["real_detector"]) < 0.6 < 0.7 < bad["detector"]
    assert good["mauve"] > 0.8 > 0.2 > bad["mauve"]
    assert "samples:250" in bad["signature"] and f"judge:{find_judge(judge)}," in bad["signature"]
    with pytest.raises(UserError, match="at least 200 samples"):
        textgan_tf.evaluate(samples=lines["good"][:50], references=lines["real"], judge=judge)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "t5"}, "of the type t5"),
        ({"registered_name": "os>system"}, "choose a Hugging Face model"),
        ({"activation_function": "relu"}, "relu is not supported"),
        ({"n_layer": 3}, "cannot load the weights"),
        ({}, "pickles are not read"),
    ],
)
def test_a_model_that_will_not_do_gets_one_line(change, message, tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model("gpt2"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | change))
    if not change:
        (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=message):
        textgan_tf.evaluate(samples=(text := toy_sentences(200)), references=text, judge=folder)


def test_no_download_and_a_wrong_name_get_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match="cannot download HuggingFaceTB/SmolLM2-135M"):
        find_judge(True)
    with pytest.raises(UserError, match="did you mean smollm2"):
        find_judge("smolm2")


@pytest.mark.slow
@needs_shared_data
def test_the_default_judge_agrees_with_a_pytorch_implementation():
    try:
        find_judge(True)
    except UserError as error:
        pytest.skip(str(error))
    real = (SHARED / "coco/train.txt").read_text().splitlines()
    samples = SHARED / "coco/published-samples/textgail-1.0.txt"
    scores = textgan_tf.evaluate(samples=samples, references=real, judge=True)
    assert scores["detector"] == pytest.approx(0.656, abs=0.02)
    assert scores["real_detector"] == pytest.approx(0.5, abs=0.02)


SENTENCES = st.lists(st.lists(st.sampled_from("abc"), max_size=6), min_size=1, max_size=8)


@given(SENTENCES, SENTENCES)
def test_near_copies_by_brute_force(samples, training):
    def variants(words):
        return {tuple(words), *(tuple(words[:at] + words[at + 1 :]) for at in range(len(words)))}

    known = set().union(*map(variants, training))
    expected = [bool(variants(words) & known) for words in samples]
    assert is_near_copy(Text.of(samples), Text.of(training)).tolist() == expected


def test_near_copies_are_reported_beside_those_of_held_out_text(monkeypatch):
    monkeypatch.setattr("textgan_tf.data.ragged.ROWS_PER_BLOCK", 2)
    scores = textgan_tf.evaluate(
        samples=["The cat sat down.", "The dog sat down.", "A dog sat down.", "The cat sat."],
        references=["Birds fly home.", "Fish swim.", "Nobody knows.", "We do not.", "So be it."],
        train=["One two.", "Three four five.", "Birds fly south.", "the cat sat down ."],
    )
    assert (scores["copied"], scores["near_copied"], scores["real_near_copied"]) == (
        0.25,
        0.75,
        0.2,
    )


def test_the_oracle_is_a_keras_lstm_and_ending_early_does_not_pay():
    w, lines = oracle.weights(), oracle.OracleText("valid")[:200]
    words = np.array([line.split() for line in lines], int)
    lstm = keras.layers.LSTM(oracle.WIDTH, return_sequences=True)
    lstm.build((None, None, oracle.WIDTH))
    lstm.set_weights([*np.split(w["kernel"], 2), w["bias"]])
    states = lstm(w["embedding"][np.pad(words[:5, :-1], [(0, 0), (1, 0)])]).numpy()
    logits = states @ w["output"] + w["output_bias"]
    expected = keras.losses.sparse_categorical_crossentropy(words[:5], logits, from_logits=True)
    nll = oracle.oracle_nll(Text.from_lines(lines))
    np.testing.assert_allclose(nll[:5], np.mean(expected, axis=1), rtol=1e-3)
    assert 5.5 < nll.mean() < 6.2  # the authors' own oracle gives 5.75
    assert oracle.oracle_nll(Text.from_lines(line[:30] for line in lines)).mean() > 9


def test_a_run_on_the_oracle_is_scored_by_it(tmp_path, monkeypatch, eager):
    monkeypatch.setattr(oracle, "SEQUENCES", dict.fromkeys(oracle.SEQUENCES, 250))
    monkeypatch.setattr(oracle, "_sequences", oracle._sequences.__wrapped__)
    monkeypatch.chdir(tmp_path)
    model = textgan_tf.train("lm", "oracle", preset="tiny", steps=1, validation_size=8)
    assert "valid_oracle_nll" in (model.folder.path / "metrics.jsonl").read_text()
    scores = textgan_tf.evaluate(model.folder.path, n=20)
    assert scores["oracle_nll"] > 10 > 6.2 > scores["real_oracle_nll"]
    given = textgan_tf.evaluate(samples=oracle.OracleText("valid"), references="oracle")
    assert given["oracle_nll"] < 6.2
