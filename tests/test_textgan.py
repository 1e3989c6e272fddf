"""TextGAN's game, against the equations in float64."""

import numpy as np
import pytest
import reference
from keras import ops
from scipy.special import expit
from stepping import changed_by_a_step, keys_of, weights
from support import objective_of

from textgan_tf import backend
from textgan_tf.data import END
from textgan_tf.objectives.matchers import CovarianceMatcher, KernelMatcher

GAMES = ("textgan_mm", "textgan_cm", "textgan_mmd", "textgan_mmd_l")
PAPER = {"preset": "paper", "precision": "float32", "head_size": 5, "sharpness": 100.0}
RATIOS = np.array([0.5, 0.75, 1, 1.25, 1.5])


def median_distance(features):
    return np.sort(np.linalg.norm(np.diff(features, axis=0), axis=1))[(len(features) - 1) // 2]


@pytest.mark.parametrize("model", GAMES)
def test_the_game_is_equations_2_and_3(model):
    game, _, batch = objective_of(model, "game", 0.0, **PAPER, bandwidth=2.0)
    g, d = weights(game, "generator", "discriminator")
    cnn, length = reference.inside(d, "discriminator_cnn"), game.generator.sequence_length

    def codes_and_features(player):
        codes = game.write(batch, game.noise(), player)[0].numpy()
        sentences = [reference.soft_sentence(g, z, 100.0, length) for z in codes]
        return codes, np.array(
            [reference.pooled(cnn, rows @ reference.table(cnn)) for rows in sentences]
        )

    def distance(real, fake):
        if model == "textgan_cm":  # the statistics start at 0 and I, and move by 1/20
            ridged = (0.95 + 0.1) * np.eye(12)
            moments = [(x.mean(0) / 20, ridged + np.cov(x.T, ddof=0) / 20) for x in (real, fake)]
            return reference.equation_5(*moments[0], *moments[1]) - 2 * 12
        real, fake = np.tanh(real), np.tanh(fake)
        if model == "textgan_mm":
            return np.sum((real.mean(0) - fake.mean(0)) ** 2)
        if model == "textgan_mmd_l":
            (c,) = weights(game, "compressor")
            real, fake = (np.tanh(reference.affine(c, "hidden", x)) for x in (real, fake))
            real, fake = (np.tanh(reference.affine(c, "narrow", x)) for x in (real, fake))
            assert real.shape[1] == 3  # 2/9 of the features
        return reference.squared_mmd(real, fake, 2 * RATIOS)

    real = reference.pooled_tokens(cnn, batch["discriminator_tokens"])
    codes, fake = codes_and_features("discriminator")
    assert 0.9 < np.abs(codes).max() <= 1
    gan = np.log(reference.is_real(d, real)).mean() + np.log(1 - reference.is_real(d, fake)).mean()
    hidden = expit(reference.affine(d, "latent_hidden", np.tanh(fake)))
    recon = np.square(np.tanh(reference.affine(d, "latent_output", hidden)) - codes).sum(1).mean()
    value = gan - 0.01 * recon + 0.001 * distance(real, fake)
    matching = distance(
        reference.pooled_tokens(cnn, batch["tokens"]), codes_and_features("generator")[1]
    )

    logs = game.train_step(batch)
    assert float(logs["gan"]) == pytest.approx(gan, rel=1e-3)
    assert float(logs["reconstruction"]) == pytest.approx(recon, rel=1e-3)
    assert float(logs["discriminator_loss"]) == pytest.approx(-value, rel=2e-5)
    assert float(logs["loss"]) == pytest.approx(matching, rel=2e-3)


def test_the_default_game_in_its_whole_loss_and_its_straight_through_gradient():
    game, _, batch = objective_of("textgan_mmd", "game", batch_size=6)
    game.generator.word_bias.assign(0.5 * (np.arange(game.generator.vocab_size) == END))
    held, d, e = weights(game, "generator", "discriminator", "encoder")
    cnn, tokens, noise = (
        reference.inside(d, "discriminator_cnn"),
        batch["tokens"].numpy(),
        game.noise(),
    )
    z, fake = game.write(batch, noise, "generator")
    real = np.tanh(reference.pooled_tokens(cnn, tokens))
    own = reference.affine(
        e, "head", np.tanh(reference.pooled_tokens(reference.inside(e, "encoder"), tokens))
    )
    own = (
        own / np.sqrt(np.mean(own**2, 1, keepdims=True))
        + 0.55 * noise.normal("latent", own).numpy()
    )
    usual = reference.habit_rates(
        [(t[t > 0], np.eye(len(held["word_bias"]))[t[t > 0]]) for t in tokens]
    )

    def whole_loss(g):
        sentences = [
            reference.straight_through_sentence(g, held, c, 2.0, 8, tokens.shape[1])
            for c in z.numpy()
        ]
        features = np.tanh(
            [reference.pooled(cnn, rows @ reference.table(cnn)) for _, rows in sentences]
        )
        nll = -np.mean(
            [reference.log_probability(g, *pair) for pair in zip(own, tokens, strict=True)]
        )
        habits = reference.habit_matching(usual, reference.habit_rates(sentences))
        return (
            reference.squared_mmd(real, features, median_distance(real) * RATIOS)
            + 0.03 * nll
            + 4 * habits
        )

    variables, (pooled,) = (
        reference.variables_of(game.generator),
        game.discriminator.pool(batch["tokens"]),
    )
    logs, gradients = backend.value_and_grad(
        lambda: game.generator_loss(batch, noise, z, fake, pooled), variables.values()
    )
    assert float(logs["loss"]) == pytest.approx(whole_loss(held), rel=1e-4)
    reference.assert_gradients(dict(zip(variables, gradients, strict=True)), whole_loss, held)


def test_moving_statistics_follow_the_generators_steps_for_each_label():
    rng, kernel, covariance = (
        np.random.default_rng(0),
        KernelMatcher(3, window=4),
        CovarianceMatcher(3, 2, window=4),
    )
    median, moments = (
        None,
        {label: [[np.zeros(3), np.eye(3)] for _ in range(2)] for label in (0, 1)},
    )
    for step, (label, remember) in enumerate(
        [(0, True), (1, True), (0, False), (0, True), (1, True)]
    ):
        real, fake = rng.normal(step, 1 + step, (2, 9, 3)).astype("f4")
        now = median_distance(real)
        moved = now if median is None else 0.75 * median + 0.25 * now
        sides = [
            [0.75 * mean + 0.25 * x.mean(0), 0.75 * spread + 0.25 * np.cov(x.T, ddof=0)]
            for (mean, spread), x in zip(moments[label], (real, fake), strict=True)
        ]
        expected = (
            reference.equation_5(*(p for m, s in sides for p in (m, s + 0.1 * np.eye(3)))) - 6
        )
        given = (ops.array(real), ops.array(fake), ops.array(label), remember)
        assert float(covariance.distance(*given)) == pytest.approx(expected, rel=1e-3)
        mmd = reference.squared_mmd(real, fake, moved * RATIOS)
        assert float(kernel.distance(*given)) == pytest.approx(mmd, rel=1e-3)
        if remember:
            median, moments[label] = moved, sides


@pytest.mark.parametrize(
    ("model", "settings"),
    [("textgan_mmd_l", {"batch_norm": True}), ("textgan_cm", PAPER), ("textgan_mm", {})],
)
def test_the_discriminator_plays_once_in_k_steps_and_each_player_keeps_to_its_weights(
    model, settings
):
    game, _, batch = objective_of(model, "game", 1.0, generator_steps=2, **settings)
    generator, both = (
        keys_of(game, "generator"),
        keys_of(game, "generator", "discriminator", "compressor"),
    )
    assert [changed_by_a_step(game, batch) for _ in range(2)] == [both, generator]
    game.optimizer_of("generator").learning_rate = 0.0
    assert changed_by_a_step(game, batch) == both - generator


def test_the_standard_gan_has_no_other_terms():
    game, _, batch = objective_of("gan", "game", 0.0, **PAPER)
    fake = game.write(batch, game.noise(), "generator")[1]
    expected = -np.log(0.01 + 0.98 * game.discriminator(fake).numpy()).mean()
    logs = game.train_step(batch)
    assert float(logs["loss"]) == pytest.approx(expected, rel=1e-5)
    assert float(logs["discriminator_loss"]) == -float(logs["gan"])


def test_the_compressor_learns_first_and_its_gradient_is_free_of_lambda():
    steps = []
    for weight in (0.001, 1.0):
        game, _, batch = objective_of(
            "textgan_mmd_l", "game", matching_weight=weight, clip_norm=1e9
        )
        before = game.compressor.get_weights()[0]
        game.train_step(batch)
        steps.append(game.compressor.get_weights()[0] - before)
    np.testing.assert_allclose(*steps, atol=1e-6)
    assert np.abs(steps[0]).max() > 1e-4

    alone, _, batch = objective_of("textgan_mmd_l", "compressor", 1.0, bandwidth=0.5)
    distances = [float(alone.train_step(batch)["matching"]) for _ in range(4)]
    assert distances[-1] > 1.2 * distances[0] and list(alone.players) == ["compressor"]


@pytest.mark.parametrize("method", ["tuned", "paper"])
def test_the_head_that_guesses_z_can_reach_every_code(method):
    game = objective_of("textgan_mmd", "game", method=method)[0]
    head = game.discriminator.latent_output
    head.bias.assign(head.bias + 3.0)
    assert (np.max(game.discriminator.reconstruct(np.zeros((1, 12), "f4"))) > 1) == (
        method == "tuned"
    )
