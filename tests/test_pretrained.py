"""Pretrained generators, with tiny random Transformers. The truth is keras-nlp's own model."""

import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from keras import ops
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from support import assert_same_arrays, mentions_a_dog, saved_arrays, share_with, toy_sentences

import textgan_tf
from textgan_tf import UserError, backend
from textgan_tf.config import registry
from textgan_tf.data import END, SPECIALS
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.hub import fetch_generator
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import Text, clean
from textgan_tf.data.tokenizers import BytePairs, byte_pairs
from textgan_tf.losses.policy import discounted
from textgan_tf.networks.pretrained.loading import backbone_of
from textgan_tf.objectives.matchers import BANDWIDTH_RATIOS, matcher_named
from textgan_tf.training.pretrained import start_from
from textgan_tf.training.stage_run import StageRun

LINES = toy_sentences(600)
FAST = {"preset": "tiny", "learning_rate": 1e-2, "train_steps": 150, "train_epochs": 30}


def untrained(name, generator, lines=LINES[:100], **settings):
    recipe = registry.find(name)
    config = recipe.configure("tiny", generator=str(generator), **settings)
    corpus = load_corpus(Sources.taken_from({"data": lines}), config)
    networks = recipe.networks(config, corpus.vocabulary)
    start_from(config.generator, networks, corpus.train)
    return recipe.stages(config), networks, corpus


@pytest.fixture(scope="module")
def run(tiny_model, tmp_path_factory):
    """A TextGAN whose folder has been moved, and whose pretrained model is gone."""
    home = tmp_path_factory.mktemp("pretrained")
    source = shutil.copytree(tiny_model("gpt2"), home / "small")
    textgan_tf.train("textgan_mmd", LINES, generator=str(source), out=home / "run", **FAST)
    shutil.rmtree(source)
    return textgan_tf.load(shutil.move(home / "run", home / "moved"))


def assert_logits_are_keras_nlps(name, lines, tolerance, **settings):
    _, networks, corpus = untrained("lm", name, lines, **settings)
    model, tokens = fetch_generator(str(name)), corpus.vocabulary.batch(lines[:4])
    ids = np.array(corpus.vocabulary.tokenizer.model_ids)
    given = np.pad(ids[tokens[:, :-1]], [(0, 0), (1, 0)], constant_values=ids[0])
    backbone = backbone_of(model, model.architecture.layers)
    states = backbone({"token_ids": given, "padding_mask": np.ones_like(given)})
    theirs = backbone.token_embedding(states, reverse=True).numpy()[..., ids]
    ours = np.array(networks["generator"]((np.ones((4, 1), "f4"), tokens)))
    kept = [END, *range(SPECIALS, len(ids))]
    gaps = np.subtract(*(log_softmax(each[tokens > 0][:, kept], 1) for each in (ours, theirs)))
    assert np.abs(gaps).mean() < tolerance


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_its_logits_are_keras_nlps(tiny_model, family):
    assert_logits_are_keras_nlps(tiny_model(family), LINES[:100], 1e-5)


def test_distilgpt2s_logits_are_keras_nlps_in_either_precision():
    try:
        fetch_generator("distilgpt2")
    except UserError as error:
        pytest.skip(str(error))
    precision, tolerance = ("bfloat16", 0.1) if backend.gains_from_bfloat16() else ("float32", 1e-3)
    assert_logits_are_keras_nlps("distilgpt2", LINES[:100], tolerance, precision=precision)


@pytest.fixture(scope="module")
def few_pairs(tiny_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(byte_pairs, "COMMON_TOKENS", 10)
        return BytePairs.of(fetch_generator(str(tiny_model("gpt2"))), Text.from_lines(LINES), 10)[0]


@given(st.text() | st.sampled_from([*LINES[:20], "a <|end|> b"]))
def test_any_line_comes_back_from_a_cut_vocabulary(few_pairs, line):
    ids = few_pairs.encode(Text.from_lines([line])).ids
    assert (ids >= SPECIALS).all()
    assert few_pairs.decode(ids[None]) == [" ".join(clean(line).split())]


def test_the_training_text_keeps_the_models_own_tokens(tiny_model):
    model = fetch_generator(str(tiny_model("gpt2")))
    tokenizer, rows = BytePairs.of(model, Text.from_lines(LINES), 1000)
    theirs = [number for line in LINES for number in model.tokenizer.encode(f" {line}").ids]
    assert np.take(tokenizer.model_ids, rows.ids).tolist() == theirs


def test_witnesses_and_returns_equal_their_equations():
    rng = np.random.default_rng(0)
    real, fake, points = (rng.normal(n / 50, 1, (n, 3)).astype("f4") for n in (40, 30, 5))

    def kernel(others):
        squares = np.square(points[:, None] - others).sum(axis=2)
        return sum(np.exp(-squares / 2 / (2 * r) ** 2).mean(axis=1) for r in BANDWIDTH_RATIOS)

    def density(side):
        covariance = np.cov(side.T, bias=True) + 0.1 * np.eye(3)
        return multivariate_normal(side.mean(axis=0), covariance).logpdf(points)

    for name, expected in {
        "mean": points @ (real.mean(axis=0) - fake.mean(axis=0)),
        "mmd": kernel(real) - kernel(fake),
        "covariance": density(real) - density(fake),
    }.items():
        found = np.array(matcher_named(name, 3, 1, bandwidth=2.0).witness(real, fake)(points))
        np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-4)
    returns = discounted(np.array([[1, 2, 4]], "f4"), 0.5)
    np.testing.assert_allclose(returns, [[3, 4, 4]])


def test_word_rewards_add_up_to_the_witness_and_the_game_closes_the_gap(run):
    """The real sentences here all mention a dog, and the generator's mostly do not."""
    generator = run.networks["generator"]
    networks = run.networks | {"generator": type(generator).from_config(generator.get_config())}
    networks["generator"].set_weights(generator.get_weights())
    settings = {"matching": "mean", "batch_size": 32, "frequency_rounds": 0, "kl_weight": 0.01}
    config = run.recipe.configure("tiny", pretrained=True, **settings)
    dogs = Sources.taken_from({"data": [line for line in LINES if "dog" in line]})
    data = load_corpus(dogs, config, run.vocabulary).train
    game = run.recipe.stages(config)[1].objective(networks)
    game.look_at(data)
    game.begin()
    tokens, gap = game.generate(8), np.mean(game.real, axis=0) - np.mean(game.fake, axis=0)
    rewards = game.word_rewards(ops.convert_to_tensor(tokens))[0].numpy()
    np.testing.assert_allclose(rewards.sum(axis=1), game.features(tokens).numpy() @ gap, atol=1e-3)
    assert not rewards[tokens == 0].any()

    def dog_share():
        return share_with(["dog"], run.vocabulary.decode(game.generate(300)))

    before = dog_share()
    game.compile(keras.optimizers.Adam(3e-4))
    game.fit(backend.feed(game.batches(data)), steps_per_epoch=100, shuffle=False, verbose=0)
    assert dog_share() > before + 0.15

    z, ours = run.sample_codes(8), game.generator
    then, now = (log_softmax(np.float64(g((z, tokens))), 2) for g in (game.reference, ours))
    outputs = ours.teacher_force(z, ours.embed(tokens), np.count_nonzero(tokens, 1).astype("i4"))
    kl = (np.exp(then) * (then - now))[tokens > 0].sum() / 8
    assert float(game.divergence(ours, outputs, z, tokens)) == pytest.approx(kl, rel=1e-3) != 0


def test_a_moved_run_writes_and_names_its_model(run):
    source = json.loads((run.folder.path / "config.json").read_text())["pretrained"]
    assert (source["name"], source["licence"], len(source["revision"]) > 11) == (
        "small",
        "mit",
        True,
    )
    words = {word for line in LINES for word in line.split()}
    written = run.generate(100, novel=False)
    assert np.mean([word in words for line in written for word in line.split()]) > 0.9
    assert len(set(written)) > 60
    assert all(line.startswith("Žluť the") for line in run.generate(5, prefix="Žluť the"))
    assert len(set(run.beams(run.sample_codes(1), 3))) == 3


def test_a_code_holds_its_sentences_words(run):
    lines = LINES[:40]
    back = run.decode(run.encode(lines))

    def overlap(others):
        pairs = zip(map(str.split, lines), map(str.split, others), strict=True)
        return np.mean([len({*one} & {*other}) / len({*one}) for one, other in pairs])

    assert overlap(back) > overlap(back[1:] + back[:1]) + 0.2
    walk = run.interpolate(lines[0], lines[1], 3)
    assert walk[::2] == run.decode(run.encode(lines[:2]))


def test_its_export_writes_the_same_strings(run, tmp_path):
    run.export(tmp_path / "saved")
    saved, codes = tf.saved_model.load(str(tmp_path / "saved")), run.sample_codes(20)
    assert [line.decode() for line in saved.decode(codes).numpy()] == run.decode(codes)
    assert len(set(saved.generate(20, 0).numpy())) > 10
    own = [set(line.decode().split()) for line in saved.rewrite(LINES[:30]).numpy()]
    given = [set(line.split()) for line in LINES[:30]]
    assert sum(map(len, map(set.intersection, own, given))) > sum(
        map(len, map(set.intersection, own, given[::-1]))
    )


def test_it_resumes_in_the_game_without_its_pretrained_model(tiny_model, tmp_path, monkeypatch):
    source = shutil.copytree(tiny_model("llama"), tmp_path / "small")
    labelled = tmp_path / "rows.csv"
    labelled.write_text("text,pet\n" + "".join(f'"{s}",{"dog" in s}\n' for s in LINES[:200]))
    settings = {"generator": str(source), "preset": "tiny", "steps": 4, "checkpoint_every": 2}
    settings |= {"label_column": "pet", "likelihood_weight": 0.1, "start_temperature": 0.8}
    save = StageRun._save_checkpoint

    def save_and_copy(stage):
        save(stage)
        if (stage.state.stage, stage.state.step) == ("game", 2):
            shutil.copytree(tmp_path / "whole", tmp_path / "cut")

    monkeypatch.setattr(StageRun, "_save_checkpoint", save_and_copy)
    textgan_tf.train("textgan_mmd_l", labelled, out=tmp_path / "whole", **settings)
    shutil.rmtree(source)
    resumed = textgan_tf.train(resume=tmp_path / "cut")
    assert_same_arrays(*(saved_arrays(tmp_path / n / "weights.npz") for n in ("whole", "cut")))
    assert resumed.sample_codes(2, label="True")[:, -2:].tolist() == [[0, 1]] * 2


@pytest.mark.parametrize("name", ["lm", "vae", "seqgan", "textgan_cm", "reward", "steer"])
def test_every_stage_of_a_model_that_takes_one_moves_its_weights(name, run, tiny_model, eager):
    recipe = registry.find(name)
    stages, networks, corpus = untrained(
        "textgan_mmd" if recipe.needs else name, tiny_model("gpt2"), batch_size=4
    )
    if recipe.needs:
        config = recipe.configure("tiny", pretrained=True, batch_size=4)
        stages, networks = recipe.stages(config), recipe.networks(config, None, networks)
    for stage in stages:
        objective = stage.objective(networks)
        if stage.prepare:
            stage.prepare(objective, corpus)
        if recipe.needs:
            objective.aim_at(lambda lines: [len(s) % 7 / 7 for s in lines], corpus.vocabulary)
        if name == "seqgan" and stage.name == "policy":
            objective.reward = lambda tokens: ops.cast(tokens[:, 1] % 2, "float32")
        objective.compile("sgd")
        objective.begin()
        owned = objective.owned(next(iter(objective.players)))
        before = [weight.numpy() for weight in owned]
        logs = objective.train_step(next(objective.batches(corpus.train)))
        assert np.isfinite(list(map(float, logs.values()))).all()
        assert any((old != new.numpy()).any() for old, new in zip(before, owned, strict=True))


def test_a_run_is_a_base_for_a_reward(run, tmp_path):
    settings = {"reward": mentions_a_dog, "preset": "tiny", "policy_steps": 25, "policy_rate": 3e-3}
    tuned = textgan_tf.train("reward", LINES, base=run.folder.path, out=tmp_path, **settings)
    before, after = (share_with(["dog"], m.generate(200, novel=False)) for m in (run, tuned))
    assert after > before + 0.15


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("seq2seq", {}, "seq2seq cannot take a pretrained"),
        ("gan", {}, "gan cannot take a pretrained"),
        ("lm", {"method": "paper"}, "--method tuned"),
        ("lm", {"hidden_size": 64}, "drop --hidden-size"),
        ("lm", {"generator": "bert"}, "is of the type bert"),
        ("lm", {"generator": "distilgpt"}, "one of lstm, transformer, distilgpt2"),
        ("lm", {"generator": "./no/such/folder"}, "is not a folder"),
        ("textgan_mmd", {"start": "paper"}, "--start must be one of fitted"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(
    name, settings, message, tiny_model, tmp_path
):
    generator = settings.get("generator", "gpt2")
    generator = str(tiny_model(generator)) if generator in ("gpt2", "bert") else generator
    with pytest.raises(UserError, match=message):
        textgan_tf.train(name, LINES, out=tmp_path / "run", **settings | {"generator": generator})
    assert not (tmp_path / "run").exists()


def test_a_judge_of_the_generators_family_is_refused(run, tiny_model):
    with pytest.raises(UserError, match="generator's own family.*--judge smollm2"):
        textgan_tf.evaluate(run, judge=str(tiny_model("gpt2")), references=LINES)
