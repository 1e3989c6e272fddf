import functools
import gc
import json
import os
import shutil

import filelock
import pytest
from support import TINY, eagerly, run_script, toy_pairs, toy_reviews, toy_sentences

import textgan_tf
from textgan_tf import backend
from textgan_tf.config import registry

os.environ["KERAS_BACKEND"] = "tensorflow"
# Test workers share the cores, and the models are too small to gain from threads.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def quick_tracing():
    """Optimising a graph takes longer than a tiny model's steps. Real commands still do it."""
    backend.start()
    optimize_graphs(False)
    gc.freeze()  # or each collection walks all that the imports made
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture
def optimized_graphs():
    optimize_graphs(True)
    yield
    optimize_graphs(False)


def optimize_graphs(is_on):
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": not is_on})


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Makes a file or folder once for all the workers. Tests must leave it as it is."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def path_of(name, make):
        with filelock.FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                make(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return path_of


@pytest.fixture(scope="session")
def corpus_file(once):
    return once("toy.txt", lambda path: path.write_text("\n".join(toy_sentences(3000)) + "\n"))


@pytest.fixture(scope="session")
def reviews_file(once):
    """Two attributes, known for one row in ten."""
    return once("reviews.csv", lambda path: toy_reviews(path, 2000, labelled=200))


@pytest.fixture(scope="session")
def answers_file(once):
    return once("answers.txt", lambda path: path.write_text("\n".join(toy_pairs(3000)[1])))


@pytest.fixture(scope="session")
def tiny_model(once):
    """Gives the folder of a random "gpt2", "llama" or "bert"."""
    from tiny_models import write_model

    return lambda family: once(family, lambda folder: write_model(folder, family))


@pytest.fixture(scope="session")
def textgan_run(once, corpus_file):
    """A tiny TextGAN, trained by the real command."""

    def train(folder):
        flags = ("--train-steps", 400, "--code-size", 16, "--data", corpus_file, "--out", folder)
        done = run_script("train", "--model", "textgan_mmd", *TINY, *flags)
        assert done.returncode == 0, done.stderr
        folder.with_suffix(".json").write_text(json.dumps([done.stdout, done.stderr]))

    return once("textgan", train)


@pytest.fixture(scope="session")
def textgan_output(textgan_run):
    """What that command printed: stdout and stderr."""
    return json.loads(textgan_run.with_suffix(".json").read_text())


@pytest.fixture(scope="session")
def trained(request, once, corpus_file, reviews_file, answers_file):
    """Gives a tiny trained model by name, loaded once."""
    recipes = {
        "lm": {"data": corpus_file, "train_steps": 200},
        "vae": {"data": corpus_file, "train_steps": 300},
        "seq2seq": {"data": corpus_file, "target_data": answers_file, "train_steps": 200},
        "controlled_vae": {"data": reviews_file, "label_column": "mood,tense", "code_size": 16}
        | {"train_steps": 600, "control_steps": 200},
    }

    @functools.cache
    def model(name):
        if name == "textgan_mmd":
            return textgan_tf.load(request.getfixturevalue("textgan_run"))
        made = []

        def train(out):
            made.append(textgan_tf.train(name, out=out, preset="tiny", **recipes[name]))

        folder = once(name, train)
        return made[0] if made else textgan_tf.load(folder)

    return model


@pytest.fixture(scope="session")
def data_flags(corpus_file, reviews_file, answers_file, textgan_run):
    """The flags that give a model what it needs."""
    by_need = {
        None: ("--data", corpus_file),
        "pairs": ("--data", corpus_file, "--target-data", answers_file),
        "labels": ("--data", reviews_file, "--label-column", "mood,tense"),
        "base": ("--base", textgan_run, "--reward", "support:mentions_a_dog"),
    }
    return lambda model: by_need[registry.find(model).needs]


@pytest.fixture
def run_copy(textgan_run, tmp_path):
    return shutil.copytree(textgan_run, tmp_path / "copy")


@pytest.fixture
def eager():
    with eagerly():
        yield
