"""Run folders of each format. `samples.txt` holds what the release that saved one wrote from it."""

import json
import shutil

import numpy as np
import pytest
from support import ROOT, mentions_a_dog, saved_arrays

import textgan_tf
from textgan_tf.training.stage_run import StageRun

FIXTURES = ROOT / "tests" / "fixtures"
pytestmark = pytest.mark.usefixtures("eager")


def lines_of(path):
    return path.read_text("utf-8").splitlines()


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format*")), ids=lambda path: path.name)
def test_it_writes_the_same_words_and_is_not_changed(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    model, expected = textgan_tf.load(folder), lines_of(folder / "samples.txt")[:20]
    if model.vocabulary.inputs:
        assert model.rewrite(lines_of(FIXTURES / "inputs.txt")) == expected
    else:
        assert model.generate(20, novel=False) == expected
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_a_finished_run_trains_further_and_can_be_a_base(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "run")
    data = lines_of(folder / "corpus.txt")
    further = textgan_tf.train(resume=folder, data=data, steps=22)
    assert further.stages["game"]["step"] == 22
    assert textgan_tf.load(folder).generate() == further.generate()
    settings = {"reward": mentions_a_dog, "preset": "tiny", "steps": 1, "steer_rate": 0.0}
    steered = textgan_tf.train("steer", data, base=folder, out=tmp_path / "steered", **settings)
    assert textgan_tf.load(steered.folder.path).generate() == further.generate()


def test_a_language_model_of_two_files_resumes_without_labels(tmp_path):
    folder = shutil.copytree(FIXTURES / "format3", tmp_path / "run")
    data = [folder / "dogs.txt", folder / "others.txt"]
    further = textgan_tf.train(resume=folder, data=data, steps=102)
    assert further.stages["mle"]["step"] == 102 and not further.vocabulary.labels


def test_resuming_gives_a_labelled_run_its_classifier(tmp_path):
    folder = shutil.copytree(FIXTURES / "format3_pretrained", tmp_path / "run")
    with pytest.raises(textgan_tf.UserError, match="--resume"):
        textgan_tf.load(folder).per_label(1)
    data = [FIXTURES / "format3" / name for name in ("dogs.txt", "others.txt")]
    (row,) = textgan_tf.train(resume=folder, data=data).per_label(1, label="dogs")
    assert row["file"] == "dogs" and "dog" in row["text"]


@pytest.mark.parametrize("name", ["game", "reward"])
def test_a_checkpoint_resumes_with_every_array_in_its_place(name, tmp_path, monkeypatch):
    """`names.json` has the name that 0.2.0 gave to the variable of each numbered array."""
    folder, restored = shutil.copytree(FIXTURES / f"format1_{name}", tmp_path / "run"), {}
    old, names = (
        saved_arrays(folder / "checkpoint.npz"),
        json.loads((folder / "names.json").read_text()),
    )
    load = StageRun.load_checkpoint

    def spy(run):
        load(run)
        restored.update(
            {key: v.numpy() for key, v in run.variables.items() if key not in run.weights}
        )

    monkeypatch.setattr(StageRun, "load_checkpoint", spy)
    given = {"reward": mentions_a_dog} if name == "reward" else {}
    model = textgan_tf.train(resume=folder, data=next(folder.glob("corpus.*")), **given)
    assert all(stage["step"] == stage["total"] for stage in model.stages.values())

    def old_array(old_name, occurrence=0):
        return old[[key for key in names if names[key] == old_name][occurrence]].ravel()

    expected = {
        "optimizer/generator/iterations": old_array("generator/iteration"),
        "optimizer/generator/generator/lstm/kernel/velocity": old_array(
            "generator/generator_recurrent_velocity"
        ),
        "optimizer/generator/generator/coverage/kernel/momentum": old_array(
            "generator/generator_coverage_momentum"
        ),
    }
    if name == "reward":
        expected["objective/rollout_policy/word_bias"] = old_array("generator/word_bias")
        expected["objective/reference/embedding/embeddings"] = old_array("generator/table", 1)
    else:
        expected["objective/matcher/fake_covariance"] = old_array("matcher/fake_covariance")
        expected["optimizer/discriminator/iterations"] = old_array("discriminator/iteration")
        new_key = "optimizer/discriminator/discriminator/discriminator_cnn/window_4/kernel/velocity"
        expected[new_key] = old_array("discriminator/discriminator_cnn_window_4_velocity")
        expected["optimizer/discriminator/compressor/narrow/bias/momentum"] = old_array(
            "discriminator/compressor_narrow_bias_momentum"
        )
    np.testing.assert_equal({key: restored[key].ravel() for key in expected}, expected)
    kept = [
        key
        for key in names
        if not names[key].startswith(("multi_", "sgd")) and "learning" not in names[key]
    ]
    assert sorted(old[key].tobytes() for key in kept) == sorted(
        array.tobytes() for array in restored.values()
    )
