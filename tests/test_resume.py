"""Real processes, stopped by real signals."""

import shutil
import signal
import subprocess
import sys
import time

import pytest
from support import (
    TINY,
    assert_same_arrays,
    metrics_rows,
    run_process,
    run_script,
    saved_arrays,
    script,
)

import textgan_tf
from textgan_tf import TextGANError, UserError
from textgan_tf.runs.folder import RunFolder

OFTEN = ("--steps", 12, "--checkpoint-every", 3, "--log-every", 2)
FLAGS = {
    "textgan_cm": ("--batch-norm", "--dropout", 0.2, "--swap-steps", 12, "--warmup-steps", 12),
    "vae": (),
    "seqgan": ("--policy-steps", 12),
}
# Sends itself each signal at a set place; "save" kills it with half a checkpoint written.
SELF_STOPPING = """
import os, sys, numpy
from textgan_tf import backend; backend.start()
from textgan_tf.cli.main import run
from textgan_tf.training.stage_run import StageRun
stage, step, how = sys.argv[1:4]
begin = StageRun.on_train_batch_begin
def half_a_save(file, **arrays):
    file.write(b"PK" * 999); file.flush(); os.kill(os.getpid(), 9)
def hook(self, batch, logs=None):
    if (self.position.stage, self.position.step) == (stage, int(step)):
        setattr(numpy, "savez", half_a_save) if how == "save" else os.kill(os.getpid(), int(how))
    begin(self, batch)
StageRun.on_train_batch_begin = hook
sys.exit(run("train", sys.argv[4:]))
"""


@pytest.mark.parametrize(
    ("model", "stops"),
    [
        (
            "textgan_cm",
            [
                ("autoencoder", 4, signal.SIGINT, "autoencoder at step 5"),
                ("swap", 1, signal.SIGKILL, "swap at step 0"),
                ("warmup", 7, signal.SIGTERM, "warmup at step 8"),
                ("game", 7, "save", "game at step 6"),
            ],
        ),
        ("vae", [("vae", 10, signal.SIGKILL, "vae at step 9")]),
        (
            "seqgan",
            [
                ("discriminator", 4, signal.SIGKILL, "discriminator at step 3"),
                ("policy", 6, signal.SIGINT, "policy at step 7"),
            ],
        ),
    ],
)
def test_a_stopped_run_ends_with_the_weights_of_an_unbroken_one(
    model, stops, corpus_file, tmp_path
):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    start = ("--model", model, *TINY, *OFTEN, *FLAGS[model], "--data", corpus_file, "--out")
    assert run_script("train", *start, whole).returncode == 0
    arguments, expected = (*start, broken), "plan"
    for stage, step, how, resumes in stops:
        how = getattr(how, "value", how)
        done = run_process([sys.executable, "-c", SELF_STOPPING, stage, step, how, *arguments])
        assert done.returncode == (-9 if how in ("save", 9) else 128 + how), done.stderr
        assert expected in done.stderr and "Traceback" not in done.stderr
        arguments, expected = ("--resume", broken), f"resuming {resumes}\n"
    done = run_script("train", *arguments)
    assert done.returncode == 0 and expected in done.stderr, done.stderr
    for name in ("weights.npz", "checkpoint.npz"):
        assert_same_arrays(saved_arrays(whole / name), saved_arrays(broken / name))
    logged = [[(row["stage"], row["step"]) for row in metrics_rows(run)] for run in (whole, broken)]
    assert logged[0] == logged[1] and not list(broken.glob("*.partial"))


def test_two_processes_cannot_write_one_folder(corpus_file, tmp_path):
    start = ("--model", "lm", *TINY, "--data", corpus_file, "--out", tmp_path)
    endless = script("train", *start, "--train-steps", 10**6, "--train-epochs", 10**6)
    with subprocess.Popen(endless, stderr=subprocess.DEVNULL) as first:
        try:
            while not (tmp_path / "metrics.jsonl").exists():
                assert first.poll() is None
                time.sleep(0.1)
            for arguments in (("--resume", tmp_path), (*start, "--overwrite")):
                second = run_script("train", *arguments)
                assert second.returncode == 2 and "another process" in second.stderr
        finally:
            first.terminate()
    assert first.returncode == 143 and RunFolder(tmp_path).read_record().config.train_steps == 10**6


def test_changed_settings_or_data_are_refused_by_name(run_copy, corpus_file, tmp_path):
    with pytest.raises(UserError, match="--batch-size was 32, not 16; --sharpness"):
        textgan_tf.train(resume=run_copy, batch_size=16, sharpness=7.0)
    with pytest.raises(UserError, match="--model was textgan_mmd, not ae"):
        textgan_tf.train("ae", resume=run_copy)
    moved = shutil.copy(corpus_file, tmp_path / "moved.txt")
    assert textgan_tf.train(resume=run_copy, data=moved).stages["game"]["step"] == 20
    moved.write_text(moved.read_text().replace("cat", "cow", 1))
    with pytest.raises(UserError, match="text has changed.*moved.txt"):
        textgan_tf.train(resume=run_copy, data=moved)


def test_a_finished_run_trains_further(run_copy, capsys):
    before = saved_arrays(run_copy / "checkpoint.npz")["generator/generator/table"]
    assert textgan_tf.train(resume=run_copy, steps=26).stages["game"]["step"] == 26
    assert "resuming game at step 20" in capsys.readouterr().err
    assert (saved_arrays(run_copy / "checkpoint.npz")["generator/generator/table"] != before).any()
    assert (
        metrics_rows(run_copy)[-1]["step"] == textgan_tf.load(run_copy).stages["game"]["step"] == 26
    )


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(corpus_file, tmp_path):
    settings = {"preset": "tiny", "optimizer": "sgd", "decay": False, "checkpoint_every": 1}
    with pytest.raises(TextGANError, match="not finite") as caught:
        textgan_tf.train("vae", corpus_file, out=tmp_path, learning_rate=1e6, **settings)
    assert caught.value.exit_status == 1
    assert all(
        abs(array).max() < 1e30 for array in saved_arrays(tmp_path / "checkpoint.npz").values()
    )


def test_a_full_disk_loses_nothing(run_copy):
    resource = pytest.importorskip("resource")
    before = {path.name: path.read_bytes() for path in run_copy.glob("*.npz")}

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = run_script("train", "--resume", run_copy, "--steps", 22, preexec_fn=limit_file_size)
    assert done.returncode == 1 and "no space" in done.stderr.splitlines()[-1]
    assert before == {path.name: path.read_bytes() for path in run_copy.glob("*.npz")}
    assert textgan_tf.train(resume=run_copy, steps=22).stages["game"]["step"] == 22


def test_running_out_of_memory_names_the_flag(corpus_file, tmp_path):
    with pytest.raises(TextGANError, match="out of memory: lower --batch-size"):
        textgan_tf.train("lm", corpus_file, preset="tiny", batch_size=10**15, out=tmp_path)
