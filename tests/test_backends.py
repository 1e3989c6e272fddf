"""TensorFlow, its XLA path, JAX, two devices and two processes all make the same updates."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
from support import (
    TINY,
    assert_same_arrays,
    eagerly,
    metrics_rows,
    objective_of,
    run_process,
    saved_arrays,
)

import textgan_tf
from textgan_tf.cli.main import run
from textgan_tf.runs.weights import named_variables, snapshot

# SGD, since Adam would hide a gradient that is off by a factor. Three steps are K + 1.
SHORT = (
    *TINY,
    "--steps",
    3,
    "--optimizer",
    "sgd",
    "--keep",
    "last",
    "--log-every",
    1,
    "--validations",
    1,
    "--validation-size",
    32,
)
GAME = (
    "--warmup-steps",
    0,
    "--generator-steps",
    2,
    "--generator-rate",
    0.05,
    "--discriminator-rate",
    0.05,
)
CASES = {
    "textgan_mmd_l": (*GAME, "--batch-norm"),
    "textgan_cm": (*GAME, "--start", "paper", "--straight-through", 0, "--sharpness", 5,
                   "--train-steps", 0, "--swap-steps", 0, "--likelihood-weight", 0),
    "seqgan": ("--policy-rate", 0.05, "--discriminator-steps", 0, "--rollouts", 1),
    "seq2seq": ("--dropout", 0.2, "--scheduled-sampling", 0.5, "--schedule-steps", 2),
    "controlled_vae": ("--encoder", "rnn", "--dropout", 0.2, "--word-dropout", 0.2),
    "reward": ("--rollouts", 1),
    "steer": (),
}  # fmt: skip
# Runs several commands in one process. The second of two processes gets SIGTERM in the game.
WITHOUT_TENSORFLOW = """
import json, os, sys
sys.modules["tensorflow"] = None
from textgan_tf import backend; backend.start("jax")
from textgan_tf.cli.main import run
from textgan_tf.training.stage_run import StageRun
begin = StageRun.on_train_batch_begin
def hook(self, batch, logs=None):
    if (self.context.process[0], self.state.stage, self.state.step) == (1, "game", 1):
        os.kill(os.getpid(), 15)
    begin(self, batch)
StageRun.on_train_batch_begin = hook
for arguments in json.loads(sys.argv[1]):
    if status := run("train", ["--backend", "jax", *arguments]):
        sys.exit(status)
"""
QUICK_COMPILING = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"


def jax_command(*commands):
    pytest.importorskip("jaxlib")
    return [
        sys.executable,
        "-c",
        WITHOUT_TENSORFLOW,
        json.dumps([list(map(str, c)) for c in commands]),
    ]


@pytest.fixture(scope="module")
def flags(data_flags):
    return lambda model, out: (
        "--model",
        model,
        *SHORT,
        *CASES[model],
        *data_flags(model),
        "--out",
        out,
    )


def assert_as_on_tensorflow(model, folder, flags):
    theirs = folder.with_name(f"{folder.name} on tensorflow")
    with eagerly():
        assert run("train", list(map(str, flags(model, theirs)))) == 0
        if model == "textgan_mmd_l":
            assert textgan_tf.load(folder).generate() == textgan_tf.load(theirs).generate()
    assert_same_arrays(
        *(saved_arrays(each / "weights.npz") for each in (folder, theirs)), atol=2e-5
    )
    losses = [metrics_rows(each)[-1]["loss"] for each in (folder, theirs)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("devices", "models"),
    [(1, ["seqgan", "seq2seq", "controlled_vae", "steer"]), (2, ["textgan_cm", "reward"])],
)
def test_jax_without_tensorflow_agrees_with_tensorflow(devices, models, flags, tmp_path):
    """Fine-tuning must keep to one device, however many there are."""
    env = {"XLA_FLAGS": f"{QUICK_COMPILING} --xla_force_host_platform_device_count={devices}"}
    done = run_process(jax_command(*(flags(model, tmp_path / model) for model in models)), env)
    assert done.returncode == 0 and f"{devices} x cpu" in done.stderr, done.stderr
    for model in models:
        assert_as_on_tensorflow(model, tmp_path / model, flags)


def test_a_pretrained_generator_agrees_on_jax(tiny_model, corpus_file, tmp_path):
    def flags(model, out):
        own = ("--generator-rate", 0.01) if model == "textgan_mmd" else CASES[model]
        own += ("--generator", tiny_model("gpt2" if model == "seqgan" else "llama"))
        return ("--model", model, *SHORT, *own, "--data", corpus_file, "--out", out)

    models, env = ("textgan_mmd", "seqgan"), {"XLA_FLAGS": QUICK_COMPILING}
    done = run_process(jax_command(*(flags(model, tmp_path / model) for model in models)), env)
    assert done.returncode == 0, done.stderr
    for model in models:
        assert_as_on_tensorflow(model, tmp_path / model, flags)


def test_two_processes_agree_with_one_stop_together_and_only_the_first_writes(flags, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        hosts = ("--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", 2)

    def process(number):
        arguments = (
            *flags("textgan_mmd_l", tmp_path / str(number)),
            *hosts,
            "--process-id",
            number,
        )
        return run_process(jax_command(arguments), {"XLA_FLAGS": QUICK_COMPILING})

    with ThreadPoolExecutor(2) as pool:
        for done in pool.map(process, range(2)):
            assert done.returncode == 143 and "stopped in game at step 2" in done.stderr, (
                done.stderr
            )
    assert not (tmp_path / "1").exists()
    with eagerly():
        textgan_tf.train(resume=tmp_path / "0", backend="tensorflow")
    assert_as_on_tensorflow("textgan_mmd_l", tmp_path / "0", flags)


@pytest.mark.parametrize(
    ("model", "stage", "settings"),
    [
        ("vae", "vae", {"encoder": "rnn"}),
        ("textgan_mmd", "game", {}),
        (
            "textgan_cm",
            "game",
            {
                "straight_through": 0,
                "sharpness": 100.0,
                "coverage": False,
                "likelihood_weight": 0.0,
                "habit_weight": 0.0,
            },
        ),
        ("seqgan", "policy", {"rollouts": 1}),
        ("seq2seq", "seq2seq", {"encoder": "cnn"}),
    ],
)
def test_tensorflow_agrees_with_itself_under_xla(model, stage, settings):
    weights = []
    for under_xla in (False, True):
        objective, data, _ = objective_of(model, stage, **settings)
        objective.compile(
            keras.optimizers.SGD(0.01), jit_compile=under_xla, run_eagerly=not under_xla
        )
        assert objective.jit_compile == under_xla
        objective.fit(objective.batches(data), steps_per_epoch=2, shuffle=False, verbose=0)
        weights.append(snapshot(named_variables(objective.networks)))
    assert_same_arrays(*weights, atol=2e-5)
    assert all(np.isfinite(array).all() for array in weights[0].values())
