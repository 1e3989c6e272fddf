"""Fine-tuning a trained run: by policy gradient, and by steering its codes."""

import itertools
import shutil
import sys

import numpy as np
import pytest
import reference
from support import (
    MOODS,
    mentions_a_dog,
    saved_arrays,
    share_with,
    small_setup,
    toy_pairs,
    toy_reviews,
)

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run
from textgan_tf.config import registry
from textgan_tf.data import PAD, UNKNOWN
from textgan_tf.objectives.tuning import RewardPolicy


def base_run(tmp_path_factory, name, data, **settings):
    folder = tmp_path_factory.mktemp(name)
    textgan_tf.train(name, data, preset="tiny", out=folder, **settings)
    return folder


@pytest.fixture(scope="module")
def lm(tmp_path_factory, corpus_file):
    return base_run(tmp_path_factory, "lm", corpus_file, train_steps=200)


@pytest.fixture(scope="module")
def vae(tmp_path_factory):
    reviews = toy_reviews(tmp_path_factory.mktemp("data") / "reviews.csv", 2000)
    return base_run(tmp_path_factory, "vae", reviews)


def tuned(base, out, name="reward", **settings):
    return textgan_tf.train(name, base=base, out=out, **{"preset": "tiny"} | settings)


def test_a_word_pays_the_log_ratio_of_the_rest_of_its_sentence():
    _, corpus, networks = small_setup("lm")
    objective = RewardPolicy(registry.find("reward").configure("tiny", kl_weight=0.3), networks)
    generator, tokens = networks["generator"], corpus.train.chunks(5)[0]["tokens"]
    before = reference.weights_of(generator)
    generator.projection.assign(generator.projection * 1.5)
    after = reference.weights_of(generator)

    def log_ratio(words):
        new, old = (
            reference.log_probability(w, np.zeros(1), words, (PAD, UNKNOWN))
            for w in (after, before)
        )
        return new - old

    costs, logs = objective.costs(np.zeros((5, 1), "f4"), tokens)
    exact = [[log_ratio(row) - log_ratio(row[:at]) for at in range(len(row))] for row in tokens]
    np.testing.assert_allclose(costs, 0.3 * np.array(exact), atol=1e-4)
    assert float(logs["kl"]) == pytest.approx(np.mean(exact, axis=0)[0], abs=1e-4)


def test_a_reward_is_learned_as_far_as_the_kl_term_allows(lm, tmp_path):
    weights = (lm / "weights.npz").read_bytes()
    before = share_with(["dog"], textgan_tf.load(lm).generate(2000))
    free = tuned(lm, tmp_path / "free", reward=mentions_a_dog)
    assert before < 0.25 and share_with(["dog"], free.generate(500)) > 0.9
    assert len(set(free.generate(500))) > 300 and (lm / "weights.npz").read_bytes() == weights

    # The best policy is the base model, reweighted by exp(reward / kl_weight).
    held = tuned(lm, tmp_path / "held", reward=mentions_a_dog, kl_weight=1.0, policy_steps=100)
    best = before * np.e / (before * np.e + 1 - before)
    assert share_with(["dog"], held.generate(2000)) == pytest.approx(best, abs=0.07)


def test_a_seq2seq_can_be_rewarded(tmp_path, tmp_path_factory):
    inputs, answers = toy_pairs(300)
    data = {"target_data": answers}
    base = base_run(tmp_path_factory, "seq2seq", inputs, train_steps=30, **data)
    model = tuned(base, tmp_path, data=inputs, reward=lambda s: ["god" in x for x in s], **data)
    assert share_with(["god"], model.rewrite(inputs)) > 0.9


def test_steering_by_a_label_moves_the_codes_and_nothing_else(vae, tmp_path):
    base = textgan_tf.load(vae)
    sad = tuned(vae, tmp_path / "sad", "steer", label_column="mood", label="sad")
    assert 0.3 < share_with(MOODS["sad"], base.generate(500)) < 0.7
    assert share_with(MOODS["sad"], sad.generate(500)) > 0.9
    assert len(set(sad.generate(500))) > 0.6 * len(set(base.generate(500)))
    before, after = (saved_arrays(folder / "weights.npz") for folder in (vae, tmp_path / "sad"))
    np.testing.assert_equal({key: after[key] for key in before}, before)

    # A steered run is a base like any other, and needs its own base no longer.
    soup = tuned(
        tmp_path / "sad", tmp_path / "soup", "steer", reward=lambda s: ["soup" in x for x in s]
    )
    shutil.rmtree(tmp_path / "sad")
    sentences = textgan_tf.load(tmp_path / "soup").generate(300)
    assert sentences == soup.generate(300)
    assert share_with(["soup"], sentences) > 0.5


def test_a_run_folder_never_chooses_the_code_that_runs(lm, tmp_path, monkeypatch, capsys):
    (tmp_path / "marking.py").write_text(
        "open('mark', 'w')\nshort = lambda s: [-len(x) for x in s]"
    )
    monkeypatch.chdir(tmp_path)
    flags = ["--preset", "tiny", "--steps", "2", "--reward", "marking:short"]
    assert run("train", ["--base", str(lm), *flags]) == 0
    (tmp_path / "mark").unlink()
    monkeypatch.delitem(sys.modules, "marking")
    assert run("generate", ["runs/reward"]) == 0
    assert run("evaluate", ["runs/reward", "--json", "-n", "50"]) == 0
    assert run("train", ["--resume", "runs/reward", "--steps", "4"]) == 2
    assert "pass --reward marking:short again" in capsys.readouterr().err
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "say what to aim at"),
        ({"reward": "nowhere:nothing"}, "cannot import"),
        ({"reward": "dog"}, "module:function"),
        ({"reward": lambda sentence: "dog" in sentence}, "a finite number for each"),
        ({"reward": lambda lines: [np.nan] * len(lines)}, "a finite number for each"),
        ({"reward": lambda sentence: sentence.count("dog") / 0}, "ZeroDivisionError"),
        ({"label": "glad"}, "--label needs labels"),
        ({"label": "glad", "reward": mentions_a_dog}, "not both"),
        ({"reward": mentions_a_dog, "hidden_size": 9}, "is fixed"),
        ({"reward": mentions_a_dog, "name": "steer"}, "no meaning space"),
        ({"reward": lambda lines: map(len, lines), "name": "steer"}, "a chance from 0 to 1"),
        ({"reward": mentions_a_dog, "name": "seqgan"}, "--model reward or steer"),
    ],
)
def test_mistakes_write_nothing(lm, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        tuned(lm, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_the_base_is_never_overwritten(lm):
    with pytest.raises(UserError, match="another --out"):
        tuned(lm, lm, reward=mentions_a_dog, overwrite=True)


def test_a_reward_that_fails_later_stops_the_run_and_leaves_it_resumable(lm, tmp_path):
    calls, fails = itertools.count(), True

    def flaky(sentences):
        if fails and next(calls) == 12:
            raise TimeoutError("the judge is away")
        return mentions_a_dog(sentences)

    settings = {"reward": flaky, "steps": 8, "checkpoint_every": 2}
    with pytest.raises(UserError, match="the judge is away"):
        tuned(lm, tmp_path / "a", **settings)
    fails = False
    textgan_tf.train(resume=tmp_path / "a", reward=flaky)
    tuned(lm, tmp_path / "b", **settings)
    np.testing.assert_equal(*(saved_arrays(tmp_path / name / "weights.npz") for name in "ab"))
