import errno
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf import text_format
from support import TINY, metrics_rows, run_process, run_script, script
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.projector import ProjectorConfig

import textgan_tf
from textgan_tf.cli.main import run


def test_training_tells_the_user_what_it_does_and_nothing_else(textgan_run, textgan_output):
    folder, (stdout, stderr) = textgan_run, textgan_output
    assert stdout.splitlines() == (folder / "samples.txt").read_text().splitlines()[:10] != []
    for expected in (
        "kept",
        "on CPU",
        "plan: autoencoder 400 steps",
        "game: kept step",
        f"generate.py {folder}",
    ):
        assert expected in stderr
    assert not [
        line for line in stderr.splitlines() if "WARNING" in line or line[:2] in ("I0", "E0")
    ]


def test_each_stage_logs_its_last_step_and_tensorboard_gets_it_all(textgan_run, trained):
    rows = metrics_rows(textgan_run)
    assert {row["stage"]: row["step"] for row in rows} == {
        "autoencoder": 400,
        "swap": 10,
        "warmup": 5,
        "game": 20,
    }
    assert all(row["sentences_per_second"] > 0 for row in rows)
    events = EventAccumulator(str(textgan_run)).Reload()
    tags = events.Tags()
    scalars = (
        "matching gan reconstruction accuracy generator_gradient_norm discriminator_gradient_norm"
    )
    scalars += " sentences_per_second valid_bleu4 valid_distinct"
    assert {f"game/{name}" for name in scalars.split()} <= set(tags["scalars"])
    assert {"config", "game/samples"} <= set(tags["tensors"])
    assert "game/weights/generator/lstm/kernel" in tags["histograms"]
    (content,) = events.PluginTagToContent("hparams").values()
    settings = HParamsPluginData.FromString(content).session_start_info.hparams
    assert (settings["model"].string_value, settings["code_size"].number_value) == (
        "textgan_mmd",
        16,
    )
    config = text_format.Parse(
        (textgan_run / "projector_config.pbtxt").read_text(), ProjectorConfig()
    )
    vectors = np.loadtxt(textgan_run / config.embeddings[0].tensor_path)
    words = (textgan_run / config.embeddings[0].metadata_path).read_text().split()
    model = trained("textgan_mmd")
    row = model.networks["generator"].table.numpy()[model.vocabulary.batch("cat")[0, 0]]
    np.testing.assert_allclose(vectors[words.index("cat")], row, atol=1e-3)


def test_a_new_process_gives_the_same_sentences_and_ends_quietly_when_its_reader_leaves(trained):
    model = trained("textgan_mmd")
    command = script("generate", model.folder.path, "-n", 10**7)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = [process.stdout.readline().decode().strip() for _ in range(10)]
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert model.generate(600)[:10] == model.generate() == lines != model.generate(10, seed=1)


def test_generate_flags(trained, capsys, monkeypatch):
    model, ends = trained("textgan_mmd"), ["the red cat sees a boat.", "my sailor paints a river."]
    monkeypatch.setattr("textgan_tf.inference.loading.load", lambda folder: model)

    def lines(*arguments):
        assert run("generate", ["RUN", *arguments]) == 0
        return capsys.readouterr().out.splitlines()

    assert lines("--prefix", "My zebra", "--top-k", "5") == model.generate(
        prefix="My zebra", top_k=5
    )
    assert lines("--beam", "1") == lines("--top-k", "1") == lines() == lines("--novel")
    assert lines("--no-novel") == model.decode(model.sample_codes(10)) != lines()
    assert lines("--interpolate", "-n", "4") == model.decode(np.linspace(*model.sample_codes(2), 4))
    walk = lines("--interpolate", *ends)
    assert [walk[0], walk[-1]] == ends and 2 < len(set(walk)) <= len(walk) == 10
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a cat\n\nmy dog\n")))
    assert lines("--input", "-") == model.rewrite(["a cat", "", "my dog"])


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        ("train", ["--model", "textgan_mdd"], "did you mean textgan_mm"),
        ("train", [], "--model"),
        ("train", ["--model", "ae", "--data", "missing.txt"], "missing.txt does not exist"),
        ("train", ["--model", "ae", "--data", "empty.txt"], "empty.txt is empty"),
        (
            "train",
            ["--model", "ae", "--steps", "0"],
            "--steps must be a whole number of at least 1",
        ),
        ("train", ["--model", "ae", "--steps", "many"], "--steps"),
        ("train", ["--model", "ae", "--learning-rate", "nan"], "--learning-rate must be"),
        ("train", ["--model", "ae", "--preset", "huge"], "--preset"),
        ("train", ["--model", "ae", "--stepz", "3"], "did you mean --steps"),
        ("train", ["--model", "lm", "--sharpness", "3"], "lm has no setting --sharpness"),
        ("train", ["--model", "ae", "--out", "."], "holds other files"),
        (
            "train",
            ["--model", "textgan_mm", "--data", "RUN/samples.txt", "--matching", "best"],
            "--matching must be one of",
        ),
        ("train", ["--resume", "nowhere"], "not a run folder"),
        ("generate", ["nowhere"], "not a run folder"),
        ("generate", ["RUN", "--temperature", "-1"], "--temperature must be"),
        ("generate", ["RUN", "-n", "-1"], "-n"),
        ("generate", ["RUN", "--beam", "2", "--top-k", "3"], "--beam does not sample"),
        ("generate", ["RUN", "--interpolate", "one"], "two sentences"),
        ("generate", ["RUN", "--interpolate", "--seed", "-1"], "--seed must be"),
        ("generate", ["RUN", "--export", "."], "holds other files"),
        (
            "train",
            ["--model", "lm", "--data", "RUN/samples.txt", "--generator", "gru"],
            "one of lstm",
        ),
        ("generate", ["RUN", "--label", "x"], "without labels"),
        ("evaluate", [], "give one of"),
        ("evaluate", ["--samples", "empty.txt"], "--references"),
        ("evaluate", ["--samples", "empty.txt", "--references", "empty.txt"], "is empty"),
        ("evaluate", ["RUN", "--batch-size", "3"], "--batch-size does not go with"),
        ("evaluate", ["--table1", "--beam", "3"], "--beam does not go with"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(
    command, arguments, message, textgan_run, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").touch()
    assert run(command, [a.replace("RUN", str(textgan_run)) for a in arguments]) == 2
    out, err = capsys.readouterr()
    assert out == "" and len(err.splitlines()) == 1 and message in err
    assert [path.name for path in tmp_path.iterdir()] == ["empty.txt"]


@pytest.mark.parametrize(
    "arguments", [["train", "--list"], ["train", "--help"], ["evaluate", "--help"]]
)
def test_help_and_list_import_no_framework(arguments):
    code = (
        "import atexit, sys; from textgan_tf.cli.main import main;"
        "atexit.register(lambda: print('keras' in sys.modules)); main()"
    )
    output = run_process([sys.executable, "-c", code, *arguments]).stdout
    assert output.endswith("False\n") and ("textgan_mmd_l" in output or "--sharpness" in output)
    assert "--list" in arguments or output.index("--data") < output.index("TextGAN's game:")


def test_evaluating_a_run(run_copy, capsys):
    assert run("evaluate", [str(run_copy), "-n", "200", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    samples = textgan_tf.load(run_copy).generate(200, novel=False)
    assert (
        scores["self_bleu4"] == textgan_tf.evaluate(samples=samples, references=["a"])["self_bleu4"]
    )
    assert {"bleu2", "bleu5", "distinct", "copied", "kde", "frechet"} <= scores.keys()
    assert "decoding:argmax|seed:0" in scores["signature"]
    assert run("evaluate", [str(run_copy), "-n", "200"]) == 0
    assert (run_copy / "report/report.html").read_text().count("data:image/png") == 3


def test_a_report_replaces_only_reports_and_is_not_needed_for_scores(
    trained, tmp_path, monkeypatch, capsys
):
    def evaluate(out):
        return textgan_tf.evaluate(trained("lm"), n=20, out=tmp_path / out)

    monkeypatch.setattr("textgan_tf.evaluation.report.figures._png", lambda figure: b"")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/samples.csv").write_text("mine")
    with pytest.raises(textgan_tf.UserError, match="samples.csv is not from an earlier report"):
        evaluate("mine")
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["mine"]
    scores = evaluate("report")
    assert evaluate("report") == scores
    (tmp_path / "report/.report-files").unlink()  # as format 1 left it
    assert evaluate("report") == scores

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("pathlib.Path.mkdir", refuse)
    assert evaluate("elsewhere") == scores and "no report: cannot write" in capsys.readouterr().err


def test_training_from_a_pipe_in_an_ascii_locale_with_nobody_reading(tmp_path, capsys):
    line, (reading, writing) = "Crème नमस्ते 👩\u200d👧", os.pipe()
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    os.close(reading)
    flags = ("--model", "lm", *TINY, "--tokens", "char", "--data", "-", "--out", tmp_path)
    given = {"input": f"{line}\n".encode() * 3, "stdout": writing, "stderr": writing}
    assert not subprocess.run(
        script("train", *flags), env=os.environ | ascii_only, **given
    ).returncode
    flags = ("--prefix", "Crème ", "--temperature", 0, "-n", 1, "--no-novel")
    assert run_script("generate", tmp_path, *flags, env=ascii_only).stdout == f"{line}\n"
    for command, arguments in (("evaluate", []), ("train", ["--resume"])):
        assert run(command, [*arguments, str(tmp_path)]) == 2
        assert "came from a pipe" in capsys.readouterr().err


def test_onednn_is_on_unless_the_user_says_otherwise(monkeypatch):
    code = [
        sys.executable,
        "-c",
        "import os, textgan_tf; print(os.environ['TF_ENABLE_ONEDNN_OPTS'])",
    ]
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS")
    assert [run_process(code, env).stdout for env in ({}, {"TF_ENABLE_ONEDNN_OPTS": "0"})] == [
        "1\n",
        "0\n",
    ]
