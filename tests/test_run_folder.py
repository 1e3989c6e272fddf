import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import saved_arrays, toy_sentences

import textgan_tf
from textgan_tf import UserError


def test_a_moved_folder_works_without_its_corpus_and_holds_no_copy_of_it(
    tmp_path, monkeypatch, eager
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    corpus, lines = tmp_path / "corpus.txt", toy_sentences(400)
    corpus.write_text("\n".join(lines))
    expected = textgan_tf.train(
        "lm", corpus, preset="tiny", steps=3, out=tmp_path / "run"
    ).generate()
    corpus.unlink()
    moved = (tmp_path / "run").rename(tmp_path / "elsewhere")
    model = textgan_tf.load(moved)
    assert model.generate() == expected and model.is_copied(lines).mean() > 0.8
    everything = b"".join(path.read_bytes() for path in moved.iterdir())
    assert not [line for line in lines if line.encode() in everything]
    assert list(tmp_path.iterdir()) == [moved]
    with pytest.raises(UserError, match="--references"):
        textgan_tf.evaluate(moved)
    assert textgan_tf.evaluate(moved, references=lines, n=50)["perplexity"] > 1


def edit_config(folder, **changes):
    record = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(record | changes))


def edit_bytes(path, change):
    path.write_bytes(change(path.read_bytes()))


def link_outside(folder):
    (folder / "weights.npz").symlink_to((folder / "weights.npz").rename(folder.parent / "outside"))


def reshape_a_weight(folder):
    with np.load(folder / "weights.npz") as archive:
        arrays = dict(archive) | {"generator/embedding/embeddings": np.zeros((2, 2), "f4")}
    np.savez(folder / "weights.npz", **arrays)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: edit_config(f, format=99), "newer.*upgrade"),
        (lambda f: edit_config(f, model="os.system"), "edited"),
        (
            lambda f: edit_bytes(f / "vocabulary.json", lambda b: b.replace(b"cat", b"cow")),
            "edited",
        ),
        (lambda f: edit_bytes(f / "config.json", lambda b: b[:50]), "config.json is damaged"),
        (lambda f: edit_bytes(f / "config.json", lambda b: b"[]"), "config.json is damaged"),
        (lambda f: edit_bytes(f / "weights.npz", lambda b: b[:9000]), "weights.npz is damaged"),
        (
            lambda f: edit_bytes(f / "weights.npz", lambda b: b[:9000] + b"0000" + b[9004:]),
            "damaged",
        ),
        (lambda f: (f / "vocabulary.json").unlink(), "vocabulary.json is missing"),
        (lambda f: (f / "weights.npz").unlink(), "--resume"),
        (link_outside, "is a link"),
        (reshape_a_weight, "do not fit"),
    ],
)
def test_a_damaged_folder_gets_a_clear_error(run_copy, damage, message):
    damage(run_copy)
    with pytest.raises(UserError, match=message):
        textgan_tf.load(run_copy)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_never_run(run_copy, tmp_path):
    weights, payload = run_copy / "weights.npz", LeavesAMark(tmp_path / "mark")
    with np.load(weights) as archive:
        state = archive["state"]
    np.savez(weights, state=state, **saved_arrays(weights), extra=np.array([payload], object))
    for content in (weights.read_bytes(), pickle.dumps(payload)):
        weights.write_bytes(content)
        with pytest.raises(UserError, match="damaged"):
            textgan_tf.load(run_copy)
    assert not payload.path.exists()


@pytest.mark.parametrize(("keep", "is_last"), [("auto", True), ("best", False)])
def test_on_little_text_teacher_forcing_keeps_its_last_step(keep, is_last, tmp_path, eager):
    data, unlike = ["a b."] * 9, ["b b b a a a"]  # so that the validation loss only rises
    settings = {"preset": "tiny", "steps": 4, "learning_rate": 0.1, "decay": False, "keep": keep}
    model = textgan_tf.train("lm", data, valid=unlike, out=tmp_path, **settings)
    assert (model.stages["mle"]["kept"] == 4) == is_last
