"""What `generate` gives: no lines of the user's, no cut sentences, and no raw tracebacks."""

import numpy as np
import pytest
from support import TINY, toy_sentences
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import textgan_tf
from textgan_tf import TextGANError, UserError
from textgan_tf.cli.main import run
from textgan_tf.data import END
from textgan_tf.data.text import Text
from textgan_tf.decoding import sampler

OWN = set(toy_sentences(3000))


def test_no_line_that_was_read_is_written_unless_asked(trained):
    model = trained("lm")
    unfiltered = model.generate(2000, novel=False)
    held_out = np.isin(unfiltered, list(OWN)) & ~model.is_copied(unfiltered)
    assert held_out.any() and model.is_copied(unfiltered).any()
    assert model.generate(1000) == [line for line in unfiltered if line not in OWN][:1000]
    assert len(set(model.generate(700, unique=True)) - OWN) == 700


def test_no_file_of_a_run_or_its_report_holds_a_line_of_the_users(textgan_run, tmp_path):
    textgan_tf.evaluate(textgan_run, n=200, out=tmp_path)
    everything = b"\n".join(
        path.read_bytes() for path in (*textgan_run.iterdir(), *tmp_path.iterdir())
    )
    assert not [line for line in OWN if line.encode() in everything]
    shown = EventAccumulator(str(textgan_run)).Reload().Tensors("game/samples")[-1]
    assert len(shown.tensor_proto.string_val[0].splitlines()) == 10
    assert len((textgan_run / "samples.txt").read_text().splitlines()) == 100


def test_a_model_that_only_copies_says_so_and_names_the_way_out(tmp_path, capsys):
    line = "Dear @Bo_92, AT&T isn't 24/7 . . . „OK“?"
    (tmp_path / "one.txt").write_text(f"{line}\n" * 40, "utf-8")
    flags = ("--data", tmp_path / "one.txt", "--out", tmp_path / "run", "--train-steps", 300)
    assert run("train", list(map(str, ("--model", "vae", *TINY, *flags)))) == 0
    shown = capsys.readouterr()
    assert (
        shown.out == (tmp_path / "run/samples.txt").read_text() == "" and "--no-novel" in shown.err
    )
    model = textgan_tf.load(tmp_path / "run")
    assert model.generate(3, novel=False) == model.rewrite([line] * 3) == [line] * 3
    with pytest.raises(TextGANError, match="found only 0 of 300.*your own text.*--no-novel"):
        model.generate(300)
    with pytest.raises(TextGANError, match="found only 1 of 300.*repeats itself"):
        model.generate(300, novel=False, unique=True)


def test_a_sentence_that_hits_the_length_limit_is_drawn_again(trained):
    model = textgan_tf.load(trained("lm").folder.path)
    bias = model.networks["generator"].word_bias
    is_end = np.arange(bias.shape[0]) == END
    bias.assign(bias - 9.0 * is_end)
    raw = model.decode(model.sample_codes(512), temperature=1)
    whole = [line for line in raw if not line.endswith("…")]
    assert 100 < len(whole) < 450 and model.generate(100, novel=False) == whole[:100]
    bias.assign(bias - 99.0 * is_end)
    assert [line[-1] for line in model.generate(3)] == ["…"] * 3


def test_a_new_prefix_temperature_or_cut_compiles_nothing(trained, monkeypatch):
    model = trained("lm")
    for options in ({}, {"top_k": 3}, {"top_p": 0.5}):
        model.generate(1, **options)
    monkeypatch.setattr(sampler, "write", None)
    for options in ({"temperature": 0.7}, {"top_k": 9, "temperature": 2}, {"top_p": 0.9}):
        assert all(
            line.startswith("My ZEBRA") for line in model.generate(prefix="My ZEBRA", **options)
        )


def test_no_seed_is_a_fresh_one(trained):
    model = trained("lm")
    assert model.generate(seed=None, prefix=None) != model.generate(seed=None)
    assert model.generate(np.int64(3), seed=np.int32(1)) == model.generate(3, seed=1)


def test_gibberish_is_less_fluent_than_real_text(tmp_path):
    lines = [line.replace("again", f"in town{n}") for n, line in enumerate(toy_sentences(1000))]
    model = textgan_tf.train("lm", lines, preset="tiny", vocab_size=35, out=tmp_path)
    real, gibberish = model.likelihood(lines[:200]), model.likelihood(["in zxq."])
    assert 0 < real["unknown"] < 0.05 and gibberish["unknown"] == pytest.approx(1 / 3)
    assert gibberish["perplexity"] > 20 * real["perplexity"]

    tokens = model.vocabulary.batch(["in zxq."])
    nats = model.networks["generator"].negative_log_likelihood(np.zeros((1, 1), "f4"), tokens)
    spelling = model.vocabulary.tokenizer.unknown_words(Text.from_lines(["zxq"]))[1]
    assert gibberish["perplexity"] == pytest.approx(np.exp((np.sum(nats) + spelling[0]) / 4), 1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("model.generate(2.5)", "-n must be a whole number"),
        ("model.stream(-1)", "-n must be"),
        ("model.generate(prefix=[])", "--prefix must be text"),
        ("model.generate(prefix='a ' * 50)", "--prefix is longer"),
        ("model.generate(label=1)", "without labels"),
        ("model.generate(seed='x')", "--seed must be"),
        ("model.generate(temprature=1)", "did you mean --temperature"),
        ("model.generate(novel='no')", "--novel must be True or False"),
        ("model.sample_codes(-1)", "-n must be"),
        ("model.interpolate(seed=-1)", "--seed must be"),
        ("model.interpolate('a', 5)", "item 1 is 5"),
        ("model.interpolate(' ', 'a')", "empty sentence"),
        ("model.interpolate(labels='ab')", "a pair"),
        ("model.encode([None])", "item 0 is None"),
        ("model.rewrite(5)", "not a int"),
        ("model.decode([1, 2])", r"shape \(n, 16\)"),
        ("model.decode('a')", "must be numbers"),
        ("model.decode(np.full(16, np.nan))", "finite"),
        ("model.beams([1, 2], 3)", r"shape \(n, 16\)"),
        ("model.beams(np.zeros((2, 16)), 3)", "one code"),
        ("model.features('a', 'critic')", "has no critic"),
        ("model.likelihood(['a'], ['b'])", "an input for each"),
        ("textgan_tf.train('lm', data=5)", "data must be a path"),
        ("textgan_tf.train('lm', out=5)", "--out must be a path"),
        ("textgan_tf.train(5)", "unknown model"),
        ("textgan_tf.load(None)", "must be a path"),
        ("textgan_tf.evaluate(model, n=1.5)", "-n must be"),
        ("textgan_tf.evaluate(5)", "must be a path"),
        ("textgan_tf.table1(seeds='2')", "--seeds must be"),
    ],
)
def test_a_wrong_argument_is_named(trained, call, message):
    with pytest.raises(UserError, match=message):
        eval(call, {"model": trained("textgan_mmd"), "np": np, "textgan_tf": textgan_tf})
