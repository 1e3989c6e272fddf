import keras
import numpy as np
import pytest
import reference
from keras import ops
from scipy.special import expit, softmax
from support import objective_of, small_setup, toy_sentences

from textgan_tf.data import END
from textgan_tf.data.batches import stream
from textgan_tf.decoding.rule import Rule
from textgan_tf.decoding.writer import Writer
from textgan_tf.objectives.policy import PolicyGradient
from textgan_tf.runs.weights import named_variables, snapshot

GAMES = ("textgan_mm", "textgan_cm", "textgan_mmd", "textgan_mmd_l")
PAPER = {"preset": "paper", "precision": "float32", "head_size": 5, "sharpness": 100.0}


def changed_by(objective, action):
    variables = named_variables(objective.networks)
    before = snapshot(variables)
    action()
    return {
        key for key, array in snapshot(variables).items() if not np.array_equal(array, before[key])
    }


def keys_of(objective, *networks):
    return {key for key in named_variables(objective.networks) if key.split("/")[0] in networks}


@pytest.mark.parametrize("model", GAMES)
def test_the_game_is_equations_2_and_3(model):
    objective, _, batch = objective_of(
        model, "game", keras.optimizers.SGD(0.0), **PAPER, bandwidth=2.0
    )
    g, d = (
        reference.weights_of(objective.networks[name]) for name in ("generator", "discriminator")
    )

    def fake_features(noise):
        width = objective.networks["generator"].width
        sentences = [reference.soft_sentence(g, z, 100.0, width) for z in 2 * noise[:, 2:] - 1.0]
        return np.array([reference.pooled(d, shares @ d["table"]) for shares in sentences])

    def distance(real, fake):
        if model == "textgan_cm":  # the statistics start at 0 and I, and move by 1/20
            ridged = (0.95 + 0.1) * np.eye(12)
            moments = [(x.mean(0) / 20, ridged + np.cov(x.T, ddof=0) / 20) for x in (real, fake)]
            return reference.equation_5(*moments[0], *moments[1]) - 2 * 12
        real, fake = np.tanh(real), np.tanh(fake)
        if model == "textgan_mm":
            return np.sum((real.mean(0) - fake.mean(0)) ** 2)
        if model == "textgan_mmd_l":
            c = reference.weights_of(objective.networks["compressor"])
            real, fake = (np.tanh(reference.affine(c, "narrow", x)) for x in (real, fake))
        return reference.squared_mmd(real, fake, [1, 1.5, 2, 2.5, 3])

    def head(name, pooled):
        hidden = expit(reference.affine(d, f"{name}_hidden", np.tanh(pooled)))
        return reference.affine(d, f"{name}_output", hidden)

    real = reference.pooled_tokens(d, batch["discriminator_tokens"])
    fake = fake_features(batch["discriminator_noise"])
    is_real = [0.01 + 0.98 * softmax(head("judge", x), axis=1)[:, 1] for x in (real, fake)]
    gan = np.log(is_real[0]).mean() + np.log(1 - is_real[1]).mean()
    codes = 2 * batch["discriminator_noise"][:, 2:] - 1
    recon = np.square(np.tanh(head("code", fake)) - codes).sum(axis=1).mean()
    logs = objective.discriminator_step(batch)
    assert float(logs["gan"]) == pytest.approx(gan, rel=1e-3)
    assert float(logs["reconstruction"]) == pytest.approx(recon, rel=1e-3)
    value = gan - 0.01 * recon + 0.001 * distance(real, fake)
    assert float(logs["discriminator_loss"]) == pytest.approx(-value, rel=2e-5)

    expected = distance(
        reference.pooled_tokens(d, batch["tokens"]), fake_features(batch["generator_noise"])
    )
    assert float(objective.generator_step(batch)["loss"]) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("settings", [{"batch_norm": True}, PAPER], ids=["ours", "paper"])
@pytest.mark.parametrize("model", GAMES)
def test_each_player_changes_all_its_weights_and_no_others(model, settings):
    objective, _, batch = objective_of(model, "game", keras.optimizers.SGD(1.0), **settings)
    by_generator = changed_by(objective, lambda: objective.generator_step(batch))
    assert by_generator == keys_of(objective, "generator")
    by_discriminator = changed_by(objective, lambda: objective.discriminator_step(batch))
    assert by_discriminator == keys_of(objective, "discriminator", "compressor")


@pytest.mark.parametrize(
    ("model", "stage", "networks"),
    [
        ("ae", "autoencoder", ("generator", "encoder")),
        ("vae", "vae", ("generator", "encoder")),
        ("textgan_mmd", "autoencoder", ("generator", "encoder")),
        ("textgan_mmd", "warmup", ("generator", "discriminator")),
        ("seqgan", "mle", ("generator",)),
        ("seqgan", "discriminator", ("discriminator",)),
        ("seqgan", "policy", ("generator", "discriminator")),
    ],
)
def test_a_stage_trains_every_weight_of_its_networks(model, stage, networks):
    objective, _, batch = objective_of(model, stage)
    expected = keys_of(objective, *networks)
    if model == "seqgan":  # its z is always 0
        expected = {key for key in expected if not key.endswith(("hidden_kernel", "gates_kernel"))}
    assert changed_by(objective, lambda: objective.update(batch)) == expected


def test_the_discriminator_plays_once_in_k_steps():
    objective, data, _ = objective_of("textgan_mmd", "game", generator_steps=3)
    history = objective.fit(objective.batches(data), steps_per_epoch=7, shuffle=False, verbose=0)
    assert [int(objective.steps_taken(player)) for player in objective.players] == [7, 3]
    assert history.history["matching"][0] > 0


def test_gradients_are_clipped_to_their_global_norm():
    objective, _, batch = objective_of(
        "ae", "autoencoder", keras.optimizers.SGD(1.0), clip_norm=0.5
    )
    before = [v.numpy() for v in objective.trainable_variables]
    assert float(objective.update(batch)["generator_gradient_norm"]) > 0.5
    moves = [
        np.ravel(v.numpy() - old)
        for v, old in zip(objective.trainable_variables, before, strict=True)
    ]
    assert np.linalg.norm(np.concatenate(moves)) == pytest.approx(0.5, rel=1e-4)


def test_the_vae_loss_anneals_and_grants_free_bits():
    objective, _, batch = objective_of(
        "vae", "vae", keras.optimizers.SGD(0.0), anneal_steps=4, free_bits=0.01
    )
    mean, log_variance = (
        x.numpy().astype("f8") for x in objective.networks["encoder"].posterior(batch["tokens"])
    )
    codes, g = (
        mean + np.exp(log_variance / 2) * batch["noise"],
        reference.weights_of(objective.networks["generator"]),
    )
    nll = -np.mean(
        [reference.log_probability(g, *pair) for pair in zip(codes, batch["tokens"], strict=True)]
    )
    kl = 0.5 * (mean**2 + np.exp(log_variance) - 1 - log_variance).mean(axis=0)
    information = 0.5 * np.log1p(mean.var(axis=0) / np.exp(log_variance).mean(axis=0))
    assert information.min() < 0.01 < information.max()
    charged = np.sum(np.maximum(information, 0.01) + kl - information)
    for step in range(6):
        expected = nll + min(step / 4, 1) * charged
        assert float(objective.update(batch)["loss"]) == pytest.approx(expected, rel=1e-5)


def test_the_warm_up_cuts_generated_sentences():
    objective, _, batch = objective_of("textgan_mmd", "warmup", warmup_length=3)
    assert 1 <= float(objective.generator_step(batch)["length"]) <= 3


def test_policy_gradient_raises_a_known_reward_and_the_rollout_policy_lags():
    config, corpus, networks = small_setup("seqgan", toy_sentences(50), policy_batch_size=32)
    wanted, generator = corpus.vocabulary.batch(["cat"])[0, 0], networks["generator"]

    def reward(tokens):
        return ops.cast(ops.any(ops.equal(tokens, wanted), axis=1), "float32")

    def mean_reward():
        tokens = Writer(generator).write(
            np.zeros((500, 1), "f4"), Rule(temperature=1), stream(0, "")
        )
        return np.mean(reward(tokens))

    objective = PolicyGradient(config, networks)
    objective.reward = reward
    before, first_bias = mean_reward(), generator.word_bias.numpy()
    objective.compile(keras.optimizers.Adam(0.03))
    objective.fit(objective.batches(corpus.train), steps_per_epoch=1, shuffle=False, verbose=0)
    lagged = 0.8 * first_bias + 0.2 * generator.word_bias.numpy()
    np.testing.assert_allclose(objective.rollout_policy.word_bias.numpy(), lagged, atol=1e-6)
    objective.fit(objective.batches(corpus.train, 1), steps_per_epoch=40, shuffle=False, verbose=0)
    assert before < 0.4 and mean_reward() > 0.9


def test_the_game_takes_batches_of_a_fixed_size():
    import tensorflow as tf

    objective, _, batch = objective_of("textgan_mmd", "game", batch_size=48)
    generator = objective.networks["generator"]
    generator.word_bias.assign(0.4 * (np.arange(generator.word_bias.shape[0]) == END))
    history = objective.fit(tf.data.Dataset.from_tensors((batch,)), shuffle=False, verbose=0)
    assert 1 <= history.history["length"][0] < generator.width - 1
