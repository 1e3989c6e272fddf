import os
import shutil

import pytest
from support import TINY, run_script, toy_pairs, toy_reviews, toy_sentences

from textgan_tf.config import registry

os.environ["TEXTGAN_CACHE"] = ""
os.environ["KERAS_BACKEND"] = "tensorflow"
# Test workers share the cores, and the models are too small to gain from threads.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "toy.txt"
    path.write_text("\n".join(toy_sentences(600)) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, corpus_file):
    """A tiny TextGAN, trained by the real command: its folder and what the command printed."""
    folder = tmp_path_factory.mktemp("runs") / "textgan"
    done = run_script(
        "train", "--model", "textgan_mmd", *TINY, "--data", corpus_file, "--out", folder
    )
    assert done.returncode == 0, done.stderr
    return folder, done


@pytest.fixture(scope="session")
def data_flags(tmp_path_factory, corpus_file, trained_run):
    """The flags that give a model what it needs."""
    folder = tmp_path_factory.mktemp("more_data")
    (folder / "answers.txt").write_text("\n".join(toy_pairs(600)[1]) + "\n")
    reviews = toy_reviews(folder / "reviews.csv", 600, labelled=300)
    by_need = {
        None: ("--data", corpus_file),
        "pairs": ("--data", corpus_file, "--target-data", folder / "answers.txt"),
        "labels": ("--data", reviews, "--label-column", "mood,tense"),
        "base": ("--base", trained_run[0], "--reward", "support:mentions_a_dog"),
    }
    return lambda model: by_need[registry.find(model).needs]


@pytest.fixture
def run_copy(trained_run, tmp_path):
    return shutil.copytree(trained_run[0], tmp_path / "copy")
