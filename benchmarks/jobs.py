"""One measurement through the Python API. Run as a process, it prints its figures as JSON."""

import functools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.processes import Figures
from textgan_tf import backend
from textgan_tf.config import registry
from textgan_tf.data import END
from textgan_tf.data.corpus import Corpus, load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import Text
from textgan_tf.inference.loading import load
from textgan_tf.runs.folder import Hashes
from textgan_tf.runs.record import Record

SECONDS = 4.0  # each job runs at least this long, after compiling


def ceiling(precision: str) -> Figures:
    """The machine's best matmul rate."""
    backend.start()
    from keras import ops

    matrix = ops.cast(ops.ones((2048, 2048)), precision)
    seconds = _median_seconds(
        lambda: float(ops.cast(ops.matmul(matrix, matrix)[0, 0], "float32")), 1.0
    )
    return {"gflops": 2 * 2048**3 / seconds / 1e9}


def read(data: list[str]) -> Figures:
    config = registry.find("lm").configure("paper")
    began = time.perf_counter()
    corpus = load_corpus(Sources([Path(path) for path in data]), config)
    lines = sum(map(len, corpus.splits.values()))
    return {"seconds": time.perf_counter() - began, "lines": lines}


def train(stage: str, full_length: bool = False, **setup: Any) -> Figures:
    """Sentences a second of one stage under `fit`, in rounds that hold a step of D."""
    model, corpus = _untrained(**setup)
    import keras

    length = corpus.train.rows.lengths.mean() + 1
    written = _set_length(model, np.inf if full_length else length) if stage == "game" else length
    (chosen,) = (each for each in model.recipe.stages(model.config) if each.name == stage)
    objective = chosen.objective(model.networks)
    objective.averages_logs = False  # as in train.py
    if chosen.prepare:
        chosen.prepare(objective, corpus)
    objective.compile(keras.optimizers.Adam(1e-12))  # so that the length stays as it was set
    ends: list[float] = []

    def tick(step: int, logs: Any) -> None:
        ends.append(time.perf_counter())
        objective.stop_training = step % 5 == 0 and step >= 15 and ends[-1] - ends[0] > SECONDS

    began, clock = time.perf_counter(), keras.callbacks.LambdaCallback(on_train_batch_end=tick)
    batches = backend.feed(objective.batches(corpus.train))
    objective.fit(batches, steps_per_epoch=10**6, callbacks=[clock], shuffle=False, verbose=0)
    rate = 5 * objective.batch_size / np.median(np.diff(ends[::5]))
    flops = _flops(model, stage, length, written)
    return {
        "rate": rate,
        "compile": ends[0] - began,
        "length": written,
        "gflops": rate * flops / 1e9,
    }


def sample(**setup: Any) -> Figures:
    model, corpus = _untrained(**setup)
    length = _set_length(model, corpus.train.rows.lengths.mean() + 1)
    # An untrained model's sentences often hit the length limit, and `generate` would draw again.
    rate = 2048 / _median_seconds(lambda: model.was_read(model.decode(model.sample_codes(2048))))
    return {
        "rate": rate,
        "length": length,
        "gflops": rate * _flops(model, "sample", 0, length) / 1e9,
    }


def rollouts(**setup: Any) -> Figures:
    """Seconds for the rewards of one batch. An untrained generator never ends a sentence early."""
    model, _ = _untrained(**setup)
    from textgan_tf.decoding.rollouts import Rollouts

    generator, discriminator = model.networks["generator"], model.networks["discriminator"]
    count, length = model.config.policy_batch_size, generator.sequence_length
    rng = np.random.default_rng(0)
    tokens = rng.integers(END + 1, len(model.vocabulary), (count, length), np.int32)
    uniforms = rng.random((count, model.config.rollouts, length, length), np.float32)
    values = backend.compiled(
        lambda z, tokens, noise: Rollouts(generator.prepared(), z, tokens).values(
            noise, discriminator
        ),
        generator.variables + discriminator.variables,
    )
    seconds = _median_seconds(lambda: values(model.sample_codes(count), tokens, uniforms))
    return {"seconds": seconds, "length": length}


def call(run: str, given: str, backend: str, method: str, **keywords: Any) -> Figures:
    """Sentences a second through a method of a trained model."""
    model, lines = load(run, backend), Path(given).read_text("utf-8").splitlines()
    act = functools.partial(getattr(model, method), lines, **keywords)
    figures = {"rate": len(lines) / _median_seconds(act, 1.0)}
    if method == "rewrite":
        figures["length"] = model.score_tokenizer(Text.from_lines(act())).rows.lengths.mean() + 1
    return figures


def _untrained(model: str, data: list[str], **settings: Any) -> tuple[Any, Corpus]:
    config = registry.find(model).configure(**settings)
    corpus = load_corpus(Sources([Path(path) for path in data]), config)
    backend.start(config.backend)
    from textgan_tf.inference.model import TextModel, build_networks

    record = Record(model, settings["preset"], config, corpus.vocabulary, {}, {})
    return TextModel(
        record, Hashes(corpus.train_hashes, corpus.read_hashes), build_networks(record)
    ), corpus


def _set_length(model: Any, wanted: float) -> float:
    """Bisect the end token's bias until sentences are as long as real ones, end included."""
    from textgan_tf.decoding.config import DecodingConfig
    from textgan_tf.decoding.sampler import Sampler

    generator, codes = model.networks["generator"], model.sample_codes(256)
    sampler, is_end = Sampler(generator), np.arange(len(model.vocabulary)) == END
    low, high, no_noise = 0.0, 4.0, np.zeros((256, generator.sequence_length), np.float32)
    for _ in range(10):
        bias = -100.0 if wanted == np.inf else (low + high) / 2
        generator.word_bias.assign(bias * is_end)
        length = np.count_nonzero(sampler.write(codes, DecodingConfig(), no_noise)) / 256
        if wanted == np.inf or 0 <= length - wanted < 1:
            break
        low, high = (bias, high) if length > wanted else (low, bias)
    return float(length)


def _flops(model: Any, stage: str, real: float, written: float) -> float:
    """The multiplications that one sentence needs in this implementation, padding left out."""
    config, words = model.config, len(model.vocabulary)
    embedding, hidden = config.embedding_size, config.hidden_size
    lstm, output = 2 * ((embedding + hidden) * 4 + embedding) * hidden, 2 * embedding * words
    cnn = 2 * 12 * embedding * getattr(config, "filters", 0)
    if stage == "sample":
        return written * (lstm + output)
    if stage == "game":
        discriminator = written * (lstm + output) + 3 * cnn * (real + written)
        generator = written * (4 * lstm + output + 2 * cnn) + real * cnn
        anchor = real * (3 * (lstm + output) + cnn) * bool(config.likelihood_weight)
        return generator + anchor + discriminator / config.generator_steps
    if getattr(config, "encoder", "cnn") == "rnn":
        cnn = 2 * (embedding + 2 * config.filters) * 8 * config.filters
    return 3 * real * (lstm + output + cnn)


def _median_seconds(action: Callable[[], Any], at_least: float = SECONDS) -> float:
    action()
    times: list[float] = []
    while len(times) < 3 or sum(times) < at_least:
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (ceiling, read, train, sample, rollouts, call)}
    print(json.dumps(jobs[sys.argv[1]](**json.loads(sys.argv[2]))))
