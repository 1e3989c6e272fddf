import contextlib
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
TINY = ("--preset", "tiny")
needs_shared_data = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


def toy_sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    parts = (
        ["the", "a", "one", "my"],
        ["", "red", "old", "small", "happy", "quiet"],
        ["cat", "dog", "bird", "child", "farmer", "sailor"],
        ["sees", "likes", "follows", "paints", "finds"],
        ["the", "a"],
        ["boat", "tree", "house", "river", "stone"],
        ["", "", "at night", "in the rain", "again"],
    )
    rows = ([part[rng.integers(len(part))] for part in parts] for _ in range(count))
    return [" ".join(filter(None, row)) + "." for row in rows]


def toy_pairs(count, seed=0):
    """Inputs, and answers in a made-up language that spells each word backwards."""
    inputs = toy_sentences(count, seed)
    return inputs, [" ".join(word[::-1] for word in line[:-1].split()) + "!" for line in inputs]


MOODS = {"glad": ["good", "fine", "great", "lovely"], "sad": ["bad", "poor", "awful", "grim"]}
TENSES = {"past": "was", "present": "is"}


def toy_reviews(path, count, labelled=None, seed=0):
    """Write a table with a mood and a tense for the first `labelled` rows."""
    rng, rows = np.random.default_rng(seed), ["text,mood,tense"]
    for number in range(count):
        mood, tense = rng.choice(list(MOODS)), rng.choice(list(TENSES))
        owner = rng.choice(["the", "my", "our", "their", "your"])
        thing = rng.choice(["soup", "bread", "wine", "room", "view", "cake", "tea", "band"])
        words = [owner, thing, TENSES[tense], rng.choice(MOODS[mood])]
        labels = f"{mood},{tense}" if labelled is None or number < labelled else ","
        rows.append(f"{' '.join(words)}{rng.choice([' today.', ' again.', '.', '!'])},{labels}")
    path.write_text("\n".join(rows) + "\n")
    return path


def share_with(words, sentences):
    return np.mean([any(word in sentence for word in words) for sentence in sentences])


def mentions_a_dog(sentences):
    return ["dog" in sentence for sentence in sentences]


def script(name, *arguments):
    return [sys.executable, str(ROOT / f"{name}.py"), *map(str, arguments)]


def environment(more=None):
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    del env["TF_CPP_MIN_LOG_LEVEL"]
    return env | (more or {})


def run_process(command, env=None, **options):
    return subprocess.run(
        list(map(str, command)),
        env=environment(env),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        **options,
    )


def run_script(name, *arguments, **options):
    return run_process(script(name, *arguments), **options)


def metrics_rows(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def saved_arrays(path):
    with np.load(path) as archive:
        return {key: archive[key] for key in archive.files if key != "state"}


def assert_same_arrays(left, right, **tolerance):
    assert left.keys() == right.keys()
    for key in left:
        np.testing.assert_allclose(left[key], right[key], **{"rtol": 0} | tolerance, err_msg=key)


def small_setup(model, sentences=None, **settings):
    """A recipe's config, corpus and untrained networks, at the smallest useful sizes."""
    from textgan_tf.config import registry
    from textgan_tf.data.corpus import load_corpus
    from textgan_tf.data.sources import Sources

    recipe = registry.find(model)
    sizes = {"embedding_size": 6, "hidden_size": 8, "batch_size": 20, "filters": 4}
    sizes = {name: size for name, size in sizes.items() if name in recipe.config.names()}
    config = recipe.configure(**{"preset": "tiny"} | sizes | settings)
    sources = Sources([sentences or toy_sentences(100)])
    if recipe.needs == "pairs":
        inputs, answers = toy_pairs(100)
        sources = Sources([inputs], target_data=[answers])
    if recipe.needs == "labels":
        sources = Sources([toy_sentences(50), toy_sentences(50, seed=1)])
    corpus = load_corpus(sources, config)
    return config, corpus, recipe.networks(config, corpus.vocabulary)


def objective_of(model, stage, rate=0.1, **settings):
    """An objective, compiled with SGD, with its training data and its first batch."""
    import keras

    from textgan_tf.config import registry

    config, corpus, networks = small_setup(model, **settings)
    stages = {stage.name: stage for stage in registry.find(model).stages(config)}
    objective = stages[stage].objective(networks)
    objective.averages_logs = False
    objective.compile(keras.optimizers.SGD(rate))
    batch = next(objective.batches(corpus.train))[0]
    return objective, corpus.train, keras.tree.map_structure(keras.ops.convert_to_tensor, batch)


@contextlib.contextmanager
def eagerly():
    """For a few steps, running the ops one by one is several times quicker than tracing them."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    finally:
        tf.config.run_functions_eagerly(False)
