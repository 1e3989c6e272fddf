"""Runs that are stopped, killed, replaced, or that fail."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from support import TINY, assert_same_arrays, metrics_rows, saved_arrays, script, toy_sentences
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import textgan_tf
from textgan_tf import TextGANError, UserError
from textgan_tf.cli.main import run
from textgan_tf.runs.folder import RunFolder

OFTEN = ("--steps", 4, "--checkpoint-every", 2, "--log-every", 1, "--validation-size", 8)
FLAGS = {
    "textgan_cm": ("--batch-norm", "--dropout", 0.2, "--generator-steps", 3),
    "vae": (),
    "seqgan": ("--rollouts", 1),
}


class Killed(BaseException):
    """Nothing catches it, so nothing more is saved, as after kill -9."""


@pytest.fixture
def train_until(monkeypatch, capsys, eager):
    """Runs the command, and stops it before a step: by a signal, "kill", or half a "save"."""
    from textgan_tf.training.stage_run import StageRun

    def half_a_save(file, **arrays):
        file.write(b"PK" * 999)
        shutil.copy(file.name, f"{file.name}.left.partial")
        raise Killed

    def train(arguments, stage=None, step=None, how=None):
        begin = StageRun.on_train_batch_begin

        def hook(self, batch, logs=None):
            if (self.state.stage, self.state.step) == (stage, step):
                if how == "kill":
                    raise Killed
                patch.setattr(np, "savez", half_a_save) if how == "save" else os.kill(
                    os.getpid(), how
                )
            begin(self, batch)

        with monkeypatch.context() as patch:
            patch.setattr(StageRun, "on_train_batch_begin", hook)
            try:
                status = run("train", list(map(str, arguments)))
            except Killed:
                status = None
        assert status == (None if how in ("kill", "save") else 128 + how if how else 0)
        return capsys.readouterr().err

    return train


def scalar_steps(folder):
    events = EventAccumulator(str(folder), purge_orphaned_data=False).Reload()
    return {
        tag: sorted(each.step for each in events.Scalars(tag)) for tag in events.Tags()["scalars"]
    }


@pytest.mark.parametrize(
    ("model", "stops"),
    [
        (
            "textgan_cm",
            [
                ("autoencoder", 0, signal.SIGINT, "autoencoder at step 1"),
                ("swap", 1, "kill", "swap at step 0"),
                ("warmup", 2, signal.SIGTERM, "warmup at step 3"),
                ("game", 1, "kill", "game at step 0"),
                ("game", 3, "save", "game at step 2"),
            ],
        ),
        ("vae", [("vae", 3, "kill", "vae at step 2")]),
        (
            "seqgan",
            [
                ("discriminator", 3, "kill", "discriminator at step 2"),
                ("policy", 2, signal.SIGHUP, "policy at step 3"),
            ],
        ),
    ],
)
def test_a_stopped_run_ends_as_an_unbroken_one(model, stops, train_until, tmp_path):
    whole, broken, data = tmp_path / "whole", tmp_path / "broken", tmp_path / "toy.txt"
    data.write_text("\n".join(line[:18] for line in toy_sentences(50)))
    start = ("--model", model, *TINY, *OFTEN, *FLAGS[model], "--data", data, "--out")
    train_until((*start, whole))
    arguments, expected = (*start, broken), "plan"
    for *stop, resumes in stops:
        assert expected in train_until(arguments, *stop)
        arguments, expected = ("--resume", broken), f"resuming {resumes}\n"
    assert expected in train_until(arguments)
    for name in ("weights.npz", "checkpoint.npz"):
        assert_same_arrays(saved_arrays(whole / name), saved_arrays(broken / name))
    logged = [[(row["stage"], row["step"]) for row in metrics_rows(run)] for run in (whole, broken)]
    assert logged[0] == logged[1] and not list(broken.glob("*.partial"))
    assert scalar_steps(whole) == scalar_steps(broken)


def test_a_real_process_holds_its_folder_until_it_is_killed(
    corpus_file, tmp_path, capsys, optimized_graphs
):
    start = (
        "--model",
        "lm",
        *TINY,
        "--data",
        corpus_file,
        "--checkpoint-every",
        20,
        "--train-steps",
        400,
        "--out",
    )
    with subprocess.Popen(
        script("train", *start, tmp_path / "a"), stderr=subprocess.DEVNULL
    ) as first:
        try:
            while not (tmp_path / "a/checkpoint.npz").exists():
                assert first.poll() is None
                time.sleep(0.01)
            first.send_signal(signal.SIGSTOP)
            for arguments in (
                ("--resume", tmp_path / "a"),
                (*start, tmp_path / "a", "--overwrite"),
            ):
                assert run("train", list(map(str, arguments))) == 2
                assert "another process" in capsys.readouterr().err
        finally:
            first.kill()
    for arguments in (("--resume", tmp_path / "a"), (*start, tmp_path / "b")):
        assert run("train", list(map(str, arguments))) == 0
    assert "resuming mle at step" in capsys.readouterr().err
    assert_same_arrays(*(saved_arrays(tmp_path / name / "weights.npz") for name in "ab"))


def test_a_run_is_replaced_only_when_asked_and_only_by_a_finished_one(
    run_copy, corpus_file, train_until, capsys
):
    start = list(
        map(str, ("--model", "lm", *TINY, *OFTEN, "--data", corpus_file, "--out", run_copy))
    )
    (run_copy / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in run_copy.iterdir()}
    assert run("train", start) == 2 and "--overwrite" in capsys.readouterr().err
    assert run("train", [*start, "--overwrite", "--data", "missing.txt"]) == 2
    assert run("train", [*start, "--overwrite", "--train-steps", "0"]) == 2
    assert f"--resume {run_copy}\n" in train_until([*start, "--overwrite"], "mle", 1, signal.SIGINT)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert "resuming mle at step 2" in train_until(["--resume", run_copy])
    assert textgan_tf.load(run_copy).name == "lm" and (run_copy / "notes.txt").exists()
    assert {tag[:4] for tag in scalar_steps(run_copy)} == {"mle/"}
    assert not [path for path in run_copy.iterdir() if path.is_dir()]


def test_a_replacement_that_was_cut_short_while_moving_in_is_completed(run_copy):
    (run_copy / ".moving-in").mkdir()
    for name in ("config.json", "weights.npz"):
        (run_copy / name).rename(run_copy / ".moving-in" / name)
    assert textgan_tf.train(resume=run_copy).stages["game"]["step"] == 20


def test_changed_settings_or_data_are_refused_by_name(run_copy, corpus_file, tmp_path):
    with pytest.raises(UserError, match="--batch-size was 32, not 16; --generator-rate"):
        textgan_tf.train(resume=run_copy, batch_size=16, generator_rate=1e-5)
    with pytest.raises(UserError, match="--model was textgan_mmd, not ae"):
        textgan_tf.train("ae", resume=run_copy)
    moved = shutil.copy(corpus_file, tmp_path / "moved.txt")
    assert textgan_tf.train(resume=run_copy, data=moved).stages["game"]["step"] == 20
    moved.write_text(corpus_file.read_text().replace("cat", "cow", 1))
    with pytest.raises(UserError, match="text has changed.*moved.txt"):
        textgan_tf.train(resume=run_copy, data=moved)


def test_a_full_disk_loses_nothing_and_a_finished_run_trains_further(run_copy, capsys, eager):
    resource = pytest.importorskip("resource")
    before = {path.name: path.read_bytes() for path in run_copy.glob("*.npz")}
    table = saved_arrays(run_copy / "checkpoint.npz")["generator/embedding/embeddings"]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
    try:
        with pytest.raises(TextGANError, match="no space"):
            textgan_tf.train(resume=run_copy, steps=21)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert before == {path.name: path.read_bytes() for path in run_copy.glob("*.npz")}
    assert textgan_tf.train(resume=run_copy, steps=22).stages["game"]["step"] == 22
    assert "resuming game at step 20" in capsys.readouterr().err
    assert (
        saved_arrays(run_copy / "checkpoint.npz")["generator/embedding/embeddings"] != table
    ).any()
    assert (
        metrics_rows(run_copy)[-1]["step"] == textgan_tf.load(run_copy).stages["game"]["step"] == 22
    )


def test_after_a_non_finite_loss_a_lower_rate_begins_that_stage_again(tmp_path, eager):
    settings = {
        "preset": "tiny",
        "optimizer": "sgd",
        "checkpoint_every": 1,
        "steps": 4,
        "log_every": 1,
    }
    data = {"data": toy_sentences(50)}
    settings |= data | {"warmup_steps": 0, "game_steps": 0}
    advice = "not finite.*--resume .*a with --swap-rate below 1e\\+39"
    with pytest.raises(TextGANError, match=advice) as caught:
        textgan_tf.train("textgan_mm", out=tmp_path / "a", swap_rate=1e39, **settings)
    assert caught.value.exit_status == 1
    for change, message in (({}, advice), ({"learning_rate": 1e-3}, "finished autoencoder")):
        with pytest.raises(UserError, match=message):
            textgan_tf.train(resume=tmp_path / "a", **data, **change)
    textgan_tf.train(resume=tmp_path / "a", swap_rate=0.01, **data)
    textgan_tf.train("textgan_mm", out=tmp_path / "b", swap_rate=0.01, **settings)
    assert_same_arrays(*(saved_arrays(tmp_path / name / "weights.npz") for name in "ab"))
    assert RunFolder(tmp_path / "a").read_record().config.swap_rate == 0.01
    assert scalar_steps(tmp_path / "a") == scalar_steps(tmp_path / "b")


def test_running_out_of_memory_names_the_flag(corpus_file, tmp_path):
    with pytest.raises(TextGANError, match="out of memory: lower --batch-size"):
        textgan_tf.train("lm", corpus_file, preset="tiny", batch_size=10**15, out=tmp_path)
