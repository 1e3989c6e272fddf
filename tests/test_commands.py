import json
import subprocess
import sys

import pytest
from support import TINY, metrics_rows, run_process, run_script, script
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import textgan_tf
from textgan_tf.cli.main import run


def test_training_tells_the_user_what_it_does_and_nothing_else(trained_run):
    folder, done = trained_run
    assert len(done.stdout.splitlines()) == 10
    for expected in (
        "kept",
        "on CPU",
        "plan: autoencoder 100 steps",
        "game: kept step",
        f"generate.py {folder}",
    ):
        assert expected in done.stderr
    assert not [
        line for line in done.stderr.splitlines() if "WARNING" in line or line[:2] in ("I0", "E0")
    ]


def test_each_stage_logs_its_last_step_and_tensorboard_gets_it_all(trained_run):
    rows = metrics_rows(trained_run[0])
    assert {row["stage"]: row["step"] for row in rows} == {
        "autoencoder": 100,
        "swap": 10,
        "warmup": 5,
        "game": 20,
    }
    assert all(row["sentences_per_second"] > 0 for row in rows)
    tags = EventAccumulator(str(trained_run[0])).Reload().Tags()
    scalars = (
        "matching gan reconstruction accuracy generator_gradient_norm discriminator_gradient_norm"
    )
    scalars += " sentences_per_second valid_bleu4 valid_distinct"
    assert {f"game/{name}" for name in scalars.split()} <= set(tags["scalars"])
    assert {"config", "game/samples"} <= set(tags["tensors"])


def test_a_seed_gives_the_same_sentences_in_a_new_process(trained_run):
    folder, trained = trained_run
    done = run_script("generate", folder)
    assert (done.stdout, done.stderr) == (trained.stdout, "")
    model = textgan_tf.load(folder)
    assert model.generate(600)[:10] == done.stdout.splitlines() != model.generate(10, seed=1)


def test_generate_ends_quietly_when_its_reader_leaves(trained_run):
    command = script("generate", trained_run[0], "-n", 10**7)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_generate_flags(trained_run, capsys):
    def lines(*arguments):
        assert run("generate", [str(trained_run[0]), *arguments]) == 0
        return capsys.readouterr().out.splitlines()

    assert all(
        line.startswith("my zebra") for line in lines("--prefix", "My zebra", "--top-k", "5")
    )
    assert lines("--beam", "1") == lines("--top-k", "1") == lines()
    assert len(lines("--interpolate", "-n", "4")) == 4
    ends = ["the red cat sees a boat.", "my sailor paints the river at night."]
    assert len(lines("--interpolate", *ends)) == 10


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
        ("train", ["--model", "textgan_mm", "--matching", "best"], "--matching must be one of"),
        ("train", ["--resume", "nowhere"], "not a run folder"),
        ("generate", ["nowhere"], "not a run folder"),
        ("generate", ["RUN", "--temperature", "-1"], "--temperature must be"),
        ("generate", ["RUN", "-n", "-1"], "-n"),
        ("generate", ["RUN", "--beam", "2", "--top-k", "3"], "--beam does not sample"),
        ("generate", ["RUN", "--interpolate", "one"], "two sentences"),
        ("generate", ["RUN", "--label", "x"], "without labels"),
        ("evaluate", [], "give one of"),
        ("evaluate", ["--samples", "empty.txt"], "--references"),
        ("evaluate", ["--samples", "empty.txt", "--references", "empty.txt"], "is empty"),
        ("evaluate", ["RUN", "--batch-size", "3"], "--batch-size does not go with"),
        ("evaluate", ["--table1", "--beam", "3"], "--beam does not go with"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(
    command, arguments, message, trained_run, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").touch()
    assert run(command, [str(trained_run[0]) if a == "RUN" else a for a in arguments]) == 2
    out, err = capsys.readouterr()
    assert out == "" and len(err.splitlines()) == 1 and message in err
    assert [path.name for path in tmp_path.iterdir()] == ["empty.txt"]


def test_a_run_is_replaced_only_when_asked(run_copy, corpus_file, capsys):
    arguments = [
        "--model",
        "lm",
        *TINY,
        "--steps",
        "2",
        "--data",
        str(corpus_file),
        "--out",
        str(run_copy),
    ]
    before = (run_copy / "weights.npz").read_bytes()
    (run_copy / "notes.txt").write_text("mine")
    assert run("train", arguments) == 2 and "--overwrite" in capsys.readouterr().err
    assert run("train", [*arguments, "--overwrite", "--data", "missing.txt"]) == 2
    assert (run_copy / "weights.npz").read_bytes() == before
    assert run("train", [*arguments, "--overwrite"]) == 0
    assert textgan_tf.load(run_copy).name == "lm" and (run_copy / "notes.txt").exists()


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


def test_evaluating_a_run(run_copy, capsys):
    assert run("evaluate", [str(run_copy), "-n", "200", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    samples = textgan_tf.load(run_copy).generate(200)
    assert (
        scores["self_bleu4"] == textgan_tf.evaluate(samples=samples, references=["a"])["self_bleu4"]
    )
    assert {"bleu2", "bleu5", "distinct", "copied", "kde", "frechet"} <= scores.keys()
    assert "decoding:argmax|seed:0" in scores["signature"]
    assert run("evaluate", [str(run_copy), "-n", "200"]) == 0
    assert (run_copy / "report/report.html").read_text().count("data:image/png") == 3


def test_any_script_survives_an_ascii_locale(tmp_path):
    line, ascii_only = (
        "Crème नमस्ते 👩\u200d👧",
        {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    )
    (tmp_path / "a.txt").write_text(f"{line}\n" * 3, encoding="utf-8")
    flags = (
        "--tokens",
        "char",
        "--keep-case",
        "--data",
        tmp_path / "a.txt",
        "--out",
        tmp_path / "run",
    )
    done = run_script("train", "--model", "lm", *TINY, *flags, env=ascii_only)
    assert line in done.stdout.splitlines(), done.stderr
    done = run_script(
        "generate", tmp_path / "run", "--prefix", "Crè", "--temperature", 0, "-n", 1, env=ascii_only
    )
    assert done.stdout == f"{line}\n"
