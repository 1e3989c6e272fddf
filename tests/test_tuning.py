"""Fine-tuning a trained run: by policy gradient, and by steering its codes."""

import itertools
import shutil
import sys
import threading

import numpy as np
import pytest
from support import MOODS, mentions_a_dog, saved_arrays, share_with, toy_pairs, toy_reviews

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run


@pytest.fixture(scope="module")
def lm(trained):
    return trained("lm").folder.path


def tuned(base, out, name="reward", **settings):
    return textgan_tf.train(name, base=base, out=out, **{"preset": "tiny"} | settings)


def test_a_reward_is_learned_as_far_as_the_kl_term_allows(lm, tmp_path):
    weights = (lm / "weights.npz").read_bytes()
    before = share_with(["dog"], textgan_tf.load(lm).generate(2000, novel=False))
    free = tuned(lm, tmp_path / "free", reward=mentions_a_dog)
    assert before < 0.25 and share_with(["dog"], free.generate(500, novel=False)) > 0.9
    assert (
        len(set(free.generate(500, novel=False))) > 300
        and (lm / "weights.npz").read_bytes() == weights
    )

    # The best policy is the base model, reweighted by exp(reward / kl_weight).
    held = tuned(lm, tmp_path / "held", reward=mentions_a_dog, kl_weight=1.0, policy_steps=100)
    best = before * np.e / (before * np.e + 1 - before)
    assert share_with(["dog"], held.generate(2000, novel=False)) == pytest.approx(best, abs=0.07)


def test_a_seq2seq_can_be_rewarded(trained, tmp_path):
    base, inputs = trained("seq2seq"), toy_pairs(300)[0]
    settings = {
        "kl_weight": 0.0,
        "policy_rate": 3e-2,
        "reward": lambda lines: [-len(s) / 20 for s in lines],
    }
    lengths = [
        np.mean([len(s) for s in m.rewrite(inputs)])
        for m in (base, tuned(base.folder.path, tmp_path, **settings))
    ]
    assert lengths[1] < 0.8 * lengths[0]


def test_steering_moves_the_codes_and_nothing_else(trained, tmp_path):
    reviews_file = toy_reviews(tmp_path / "reviews.csv", 2000)
    base = textgan_tf.train("vae", reviews_file, preset="tiny", seed=2, out=tmp_path / "base")
    sad = tuned(tmp_path / "base", tmp_path / "sad", "steer", label_column="mood", label="sad")
    before, after = (model.generate(500, novel=False) for model in (base, sad))
    assert 0.3 < share_with(MOODS["sad"], before) < 0.7 and share_with(MOODS["sad"], after) > 0.9
    assert len(set(after)) > 0.5 * len(set(before))
    before, after = (saved_arrays(tmp_path / name / "weights.npz") for name in ("base", "sad"))
    np.testing.assert_equal({key: after[key] for key in before}, before)

    # A steered run is a base like any other. Its reward here is itself a Keras model.
    classify, threads = trained("controlled_vae").classify, set()

    def is_past(sentences):
        threads.add(threading.current_thread())
        return [tense == "past" for tense in classify(sentences, "tense")]

    past = tuned(tmp_path / "sad", tmp_path / "past", "steer", reward=is_past)
    shutil.rmtree(tmp_path / "sad")
    sentences = textgan_tf.load(tmp_path / "past").generate(300, novel=False)
    assert sentences == past.generate(300, novel=False) and threads == {threading.current_thread()}
    assert share_with([" was "], sentences) > 0.8 and share_with(MOODS["sad"], sentences) > 0.7


def test_a_run_folder_never_chooses_the_code_that_runs(lm, tmp_path, monkeypatch, capsys, eager):
    (tmp_path / "marking.py").write_text(
        "open('mark', 'w')\nshort = lambda s: [-len(x) for x in s]"
    )
    monkeypatch.chdir(tmp_path)
    flags = ["--preset", "tiny", "--steps", "1", "--reward", "marking:short"]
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
        ({"reward": mentions_a_dog, "name": "steer"}, "no latent space"),
        ({"reward": lambda lines: map(len, lines), "name": "steer"}, "a probability from 0 to 1"),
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


def test_a_reward_that_fails_later_stops_the_run_and_leaves_it_resumable(lm, tmp_path, eager):
    calls, fails = itertools.count(), True

    def flaky(sentences):
        if fails and next(calls) == 6:
            raise TimeoutError("the judge is away")
        return mentions_a_dog(sentences)

    settings = {"reward": flaky, "steps": 4, "checkpoint_every": 2, "rollouts": 1}
    with pytest.raises(UserError, match="the judge is away"):
        tuned(lm, tmp_path / "a", **settings)
    fails = False
    assert (tmp_path / "a/checkpoint.npz").exists()
    textgan_tf.train(resume=tmp_path / "a", reward=flaky)
    tuned(lm, tmp_path / "b", **settings)
    np.testing.assert_equal(*(saved_arrays(tmp_path / name / "weights.npz") for name in "ab"))
