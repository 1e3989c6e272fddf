import json

import numpy as np
import pytest
import reference
import sacrebleu
from keras import ops
from support import small_setup, toy_pairs

import textgan_tf
from textgan_tf import UserError, backend
from textgan_tf.cli.main import run
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.decoding.sampling import mix_in_samples, write
from textgan_tf.runs.weights import named_variables, snapshot

INPUTS, ANSWERS = toy_pairs(3000)
HELD_OUT = toy_pairs(100, seed=5)


@pytest.fixture(scope="module")
def untrained():
    _, corpus, networks = small_setup("seq2seq")
    return networks["reader"], networks["generator"], corpus.train.chunks(6)[0]


def train(folder, inputs=INPUTS, answers=ANSWERS, **settings):
    settings = {"preset": "tiny", "train_steps": 200} | settings
    return textgan_tf.train("seq2seq", inputs, target_data=answers, out=folder, **settings)


@pytest.fixture(scope="module")
def model(trained):
    return trained("seq2seq")


def test_the_loss_and_its_gradient_are_those_of_the_equations(untrained):
    reader, generator, batch = untrained
    networks = {"r": reader, "g": generator}
    variables = named_variables(networks)

    def loss():
        total = ops.sum(
            generator.prepared().negative_log_likelihood(reader(batch["inputs"]), batch["tokens"])
        )
        return total, total

    def exact(w):
        r, g = (reference.inside(w, name) for name in networks)
        pairs = zip(batch["inputs"], batch["tokens"], strict=True)
        return -sum(reference.attended(g, reference.both_ways(r, x), y)[0] for x, y in pairs)

    value, gradients = backend.value_and_grad(loss, variables.values())
    weights = {key: array.astype("f8") for key, array in snapshot(variables).items()}
    assert float(value) == pytest.approx(exact(weights), rel=1e-5)
    reference.assert_gradients(dict(zip(variables, gradients, strict=True)), exact, weights)


def test_beams_carry_their_own_input(untrained):
    reader, generator, batch = untrained
    inputs = batch["inputs"][:4]
    tokens, scores = Sampler(generator).search(
        reader(inputs).numpy(), DecodingConfig(beam=3, length_penalty=0)
    )
    r, g = reference.weights_of(reader), reference.weights_of(generator)
    exact = [
        [reference.attended(g, reference.both_ways(r, x), y, (PAD, UNKNOWN), (END,))[0] for y in ys]
        for x, ys in zip(inputs, tokens, strict=True)
    ]
    np.testing.assert_allclose(scores, exact, rtol=1e-4)


def test_scheduled_sampling_runs_from_teacher_forcing_to_free_sampling(untrained):
    reader, generator, batch = untrained
    decoder, codes, tokens = generator.prepared(), reader(batch["inputs"]), batch["tokens"]
    uniforms = np.random.default_rng(0).random(tokens.shape, "f4")
    none, every = (mix_in_samples(decoder, codes, tokens, uniforms < p, uniforms) for p in (0, 1))
    np.testing.assert_array_equal(none, tokens)
    sampled = write(decoder, codes, uniforms).numpy()
    same_so_far = (tokens != PAD) & (sampled != PAD)
    # `write` alone may not end at once, which can shift its first word.
    assert np.mean((every.numpy() == sampled)[same_so_far]) > 0.6
    assert np.mean((every.numpy() == tokens)[same_so_far]) < 0.2


def test_it_translates_new_sentences_and_looks_at_the_right_words(model):
    inputs, answers = HELD_OUT
    for decoding in ({}, {"beam": 4}):
        assert np.mean(np.equal(model.rewrite(inputs, **decoding), answers)) > 0.95
    assert model.rewrite(["", inputs[0], " "]) == ["", answers[0], ""]
    assert model.rewrite([]) == []
    r, g = (reference.weights_of(model.networks[name]) for name in ("reader", "generator"))
    x, y = model.vocabulary.inputs.batch(inputs[0])[0], model.vocabulary.batch(answers[0])[0]
    log_probability, weights = reference.attended(g, reference.both_ways(r, x), y)
    seen = model.attention(inputs[0])
    np.testing.assert_allclose(seen.weights, weights, atol=1e-4)
    assert seen.inputs[:2] == inputs[0].split()[:2] and seen.outputs[-2:] == ["!", "⟨end⟩"]
    assert model.log_probability(inputs[0], answers[0]) == pytest.approx(log_probability, abs=1e-3)


@pytest.mark.parametrize(
    "settings", [{"encoder": "cnn", "scheduled_sampling": 0.3}, {"attention": False}]
)
def test_the_other_forms_learn_too(settings, tmp_path):
    other = train(tmp_path, **settings)
    scores = textgan_tf.evaluate(other, input=HELD_OUT[0], references=HELD_OUT[1])
    assert scores["sacrebleu"] > 60


def test_a_reverse_model_overrules_the_dull_answer(tmp_path):
    topics = ["cats", "dogs", "tea", "rain"]
    inputs = [f"do you like {topic}" for topic in topics] * 30
    answers = ["no idea"] * 80 + [f"{topic} yes" for topic in topics] * 10
    forward = train(tmp_path / "a", inputs, answers, train_steps=80)
    reverse = train(tmp_path / "b", answers, inputs, train_steps=80)
    assert forward.rewrite(inputs[:4], beam=3) == ["no idea"] * 4
    assert forward.rewrite(inputs[:4], beam=3, reverse=reverse, reverse_weight=0) == ["no idea"] * 4
    assert forward.rewrite(inputs[:4], beam=3, reverse=reverse, reverse_weight=0.8) == answers[-4:]
    beams = ["no idea", "cats yes", "dogs yes"]
    ahead = forward.log_probability([inputs[0]] * 3, beams) / 3
    back = reverse.log_probability(beams, [inputs[0]] * 3) / 5
    tie = (ahead[0] - ahead[1]) / (ahead[0] - ahead[1] + back[1] - back[0])
    for weight, expected in ((0.9 * tie, "no idea"), (1.1 * tie, "cats yes")):
        assert forward.rewrite(inputs[0], beam=3, reverse=reverse, reverse_weight=weight) == [
            expected
        ]
    assert (
        forward.log_probability(inputs[0], "zxq") < -15
        and not (tmp_path / "a/samples.txt").read_text()
    )
    with pytest.raises(UserError, match="swapped"):
        forward.rewrite(inputs[:4], beam=3, reverse=forward)


def test_the_commands(model, tmp_path, capsys):
    folder, (inputs, answers) = str(model.folder.path), HELD_OUT
    given, wanted, picture = tmp_path / "in.txt", tmp_path / "out.txt", tmp_path / "map.png"
    given.write_text("\ufeff" + "\r\n".join([inputs[0], "", "$x^$ " + inputs[1] * 9]), "utf-8")
    assert run("generate", [folder, "--input", str(given), "--attention", str(picture)]) == 0
    shown = capsys.readouterr()
    assert shown.out.splitlines()[:2] == [answers[0], ""] and "cut 1 inputs" in shown.err
    assert picture.read_bytes().startswith(b"\x89PNG")

    references = [answer.title() if at % 2 else "Other words." for at, answer in enumerate(answers)]
    given.write_text("\n".join(inputs))
    wanted.write_text("\n".join(references))
    flags = ["--input", given, "--references", wanted, "--json", "--out", tmp_path]
    assert run("evaluate", [folder, *map(str, flags)]) == 0
    scores = json.loads(capsys.readouterr().out)
    expected = sacrebleu.corpus_bleu(model.rewrite(inputs), [references], lowercase=True).score
    assert scores["sacrebleu"] == pytest.approx(expected) and "case=lc" in scores["signature"]
    assert (tmp_path / "attention.png").exists()

    for flags, message in (
        ([], "--input FILE"),
        (["--interpolate"], "no latent space"),
        (["--input", str(given), "-n", "3"], "does not go with --input"),
        (["--input", str(given), "--reverse", folder], "needs --beam"),
        (["--reverse", folder], "needs --input"),
    ):
        assert run("generate", [folder, *flags]) == 2
        assert message in capsys.readouterr().err
