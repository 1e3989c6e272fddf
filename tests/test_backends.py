"""TensorFlow, its XLA path, JAX, two devices and two processes all make the same updates."""

import functools
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
from support import (
    TINY,
    assert_same_arrays,
    metrics_rows,
    objective_of,
    run_process,
    saved_arrays,
)

import textgan_tf
from textgan_tf.cli.main import run
from textgan_tf.runs.weights import named_variables, snapshot

# SGD, since Adam would hide a gradient that is off by a factor. Six steps are K + 1.
SIX_STEPS = (*TINY, "--steps", 6, "--optimizer", "sgd", "--keep", "last", "--validations", 1)
GAME = ("--warmup-steps", 0, "--generator-rate", 0.05, "--discriminator-rate", 0.05)
CASES = {
    "textgan_mmd_l": (*GAME, "--batch-norm"),
    "textgan_cm": (*GAME, "--start", "paper", "--straight-through", 0, "--sharpness", 5),
    "vae": ("--encoder", "rnn", "--dropout", 0.2, "--word-dropout", 0.2),
    "seqgan": ("--policy-rate", 0.05),
    "seq2seq": ("--dropout", 0.2, "--scheduled-sampling", 0.5, "--schedule-steps", 2),
    "controlled_vae": (),
    "reward": (),
    "steer": (),
}
WITHOUT_TENSORFLOW = (
    "import sys; sys.modules['tensorflow'] = None;"
    "from textgan_tf.cli.main import main; sys.exit(main())"
)
TWO_DEVICES = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}


def case_flags(model, data_flags, out):
    return ("--model", model, *SIX_STEPS, *CASES[model], *data_flags(model), "--out", out)


def train_on_jax(model, data_flags, out, *more, env=None):
    pytest.importorskip("jaxlib")
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, "train", "--backend", "jax"]
    done = run_process([*command, *case_flags(model, data_flags, out), *more], env)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def on_tensorflow(data_flags, tmp_path_factory):
    @functools.cache
    def trained(model):
        out = tmp_path_factory.mktemp(model)
        assert run("train", list(map(str, case_flags(model, data_flags, out)))) == 0
        return out

    return trained


def assert_same_weights(left, right):
    assert_same_arrays(
        *(saved_arrays(folder / "weights.npz") for folder in (left, right)), atol=2e-5
    )


@pytest.mark.parametrize("model", CASES)
def test_jax_without_tensorflow_agrees_with_tensorflow(model, on_tensorflow, data_flags, tmp_path):
    # Fine-tuning must keep to one device, however many there are.
    train_on_jax(model, data_flags, tmp_path, env=TWO_DEVICES if model == "reward" else None)
    assert_same_weights(tmp_path, on_tensorflow(model))


def test_two_devices_agree_with_one(on_tensorflow, data_flags, tmp_path):
    assert "2 x cpu" in train_on_jax("textgan_cm", data_flags, tmp_path, env=TWO_DEVICES).stderr
    assert_same_weights(tmp_path, on_tensorflow("textgan_cm"))


def test_two_processes_agree_with_one_and_only_the_first_writes(
    on_tensorflow, data_flags, tmp_path
):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        hosts = ("--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", 2)

    def process(number):
        return train_on_jax(
            "textgan_mmd_l", data_flags, tmp_path / str(number), *hosts, "--process-id", number
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(process, range(2)))
    alone = on_tensorflow("textgan_mmd_l")
    assert_same_weights(tmp_path / "0", alone)
    assert not (tmp_path / "1").exists()
    losses = [metrics_rows(folder)[-1]["matching"] for folder in (tmp_path / "0", alone)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert textgan_tf.load(tmp_path / "0").generate() == textgan_tf.load(alone).generate()


@pytest.mark.parametrize(
    ("model", "stage", "settings"),
    [
        ("vae", "vae", {"encoder": "rnn"}),
        ("textgan_mmd", "game", {}),
        ("textgan_cm", "game", {"straight_through": 0, "sharpness": 100.0, "coverage": False}),
        ("seqgan", "policy", {}),
        ("seq2seq", "seq2seq", {"encoder": "cnn"}),
    ],
)
def test_tensorflow_agrees_with_itself_under_xla(model, stage, settings):
    weights = []
    for under_xla in (False, True):
        objective, data, _ = objective_of(model, stage, **settings)
        objective.compile(keras.optimizers.SGD(0.01), jit_compile=under_xla)
        assert objective.jit_compile == under_xla
        objective.fit(objective.batches(data), steps_per_epoch=2, shuffle=False, verbose=0)
        weights.append(snapshot(named_variables(objective.networks)))
    assert_same_arrays(*weights, atol=2e-5)
    assert all(np.isfinite(array).all() for array in weights[0].values())
