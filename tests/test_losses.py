import numpy as np
import pytest
import reference
from keras import ops
from scipy import integrate, stats
from support import small_setup

from textgan_tf import backend
from textgan_tf.losses import adversarial, habits, matching, policy, variational


@pytest.fixture(params=range(3))
def features(request):
    rng = np.random.default_rng(request.param)
    return rng.normal(size=(12, 5)).astype("f4"), rng.normal(0.3, 1.5, (9, 5)).astype("f4")


def test_mean_matching(features):
    real, fake = features
    expected = np.sum((real.astype("f8").mean(0) - fake.astype("f8").mean(0)) ** 2)
    assert float(matching.mean_matching(real, fake)) == pytest.approx(expected, rel=1e-5)


def test_mmd_is_equation_4_in_value_and_gradient(features):
    bandwidths = np.array([1, 1.5, 2, 2.5, 3], "f4")
    expected = reference.squared_mmd(*(x.astype("f8") for x in features), bandwidths)
    assert float(matching.squared_mmd(*features, bandwidths)) == pytest.approx(expected, rel=1e-4)
    assert abs(float(matching.squared_mmd(features[0], features[0], bandwidths))) < 1e-6
    real, fake = features
    gradient = backend.gradient(
        lambda x: matching.squared_mmd(real, x, bandwidths), ops.array(fake)
    )
    reference.assert_gradients(
        {"fake": gradient},
        lambda w: reference.squared_mmd(real, w["fake"], bandwidths),
        {"fake": fake.astype("f8")},
    )


def test_covariance_matching_is_equation_5_in_value_and_gradient(features):
    real, fake = features

    def ours(fake):
        return matching.covariance_matching(matching.moments(real), matching.moments(fake), 0.1)

    def theirs(fake):
        parts = [
            (x.mean(0), np.cov(x.T, ddof=0) + 0.1 * np.eye(5)) for x in (real.astype("f8"), fake)
        ]
        return reference.equation_5(*parts[0], *parts[1]) - 2 * 5

    assert float(ours(fake)) == pytest.approx(theirs(fake.astype("f8")), rel=1e-4)
    direction = np.random.default_rng(0).normal(size=fake.shape)
    gradient = backend.gradient(ours, ops.convert_to_tensor(fake)).numpy()
    expected = reference.slope(theirs, fake.astype("f8"), direction)
    assert np.sum(gradient * direction) == pytest.approx(expected, rel=1e-3)


def test_gan_value_and_its_soft_labels():
    real, fake = np.array([0.9, 0.4], "f4"), np.array([0.2, 0.7], "f4")
    expected = np.log(real).mean() + np.log(1 - fake).mean()
    assert float(adversarial.gan_value(real, fake, 0)) == pytest.approx(expected, rel=1e-5)
    zero, one = np.zeros(1, "f4"), np.ones(1, "f4")
    assert float(adversarial.gan_value(one, zero, 0.01)) == pytest.approx(2 * np.log(0.99), 1e-4)
    assert float(adversarial.gan_value(zero, one, 0.01)) == pytest.approx(2 * np.log(0.01), 1e-4)
    assert float(adversarial.accuracy(real, fake)) == 0.5


def test_gaussian_kl_equals_the_integral():
    posterior = stats.norm(0.7, np.exp(-0.4))
    expected = integrate.quad(
        lambda x: posterior.pdf(x) * (posterior.logpdf(x) - stats.norm.logpdf(x)), -9, 9
    )[0]
    assert float(variational.gaussian_kl(0.7, -0.8)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("coverage", [False, True])
def test_the_likelihood_in_value_and_in_every_gradient(coverage):
    _, corpus, networks = small_setup("ae", coverage=coverage)
    generator, rng = networks["generator"], np.random.default_rng(0)
    tokens = corpus.train.batch(np.arange(37))["tokens"]
    codes = rng.uniform(-1, 1, (37, 12)).astype("f4")
    weights = reference.weights_of(generator)

    def ours():
        total = ops.sum(generator.prepared().negative_log_likelihood(codes, tokens))
        return total, total

    def theirs(w):
        return -sum(
            reference.log_probability(w, z, row) for z, row in zip(codes, tokens, strict=True)
        )

    variables = reference.variables_of(generator)
    value, gradients = backend.value_and_grad(ours, variables.values())
    assert float(value) == pytest.approx(theirs(weights), rel=1e-5)
    reference.assert_gradients(dict(zip(variables, gradients, strict=True)), theirs, weights)


def test_the_baseline_leaves_each_sentence_out():
    values = np.array([[1, 2, 9], [3, 4, 0], [8, 0, 0]], "f4")
    expected = [[1 - 5.5, 2 - 4, 0], [3 - 4.5, 4 - 2, 0], [8 - 2, 0, 0]]
    np.testing.assert_allclose(policy.advantages(values, (values > 0).astype("f4")), expected)


@pytest.mark.parametrize("seed", range(3))
def test_habit_rates_equal_plain_counting(seed):
    rng = np.random.default_rng(seed)
    tokens, ids = rng.integers(3, 6, (5, 9), "i4"), rng.integers(1, 6, (5, 9, 2), "i4")
    lengths, shares = rng.integers(1, 10, 5, "i4"), rng.dirichlet([1, 1], (5, 9)).astype("f4")
    rows = (np.eye(6)[ids] * shares[..., None]).sum(axis=2)
    sentences = [(t[:n], r[:n]) for t, r, n in zip(tokens, rows, lengths, strict=True)]
    rates = habits.habit_rates(*map(ops.convert_to_tensor, (tokens, lengths, ids, shares))).numpy()
    np.testing.assert_allclose(rates, reference.habit_rates(sentences), rtol=1e-5)
    divergence = float(habits.habit_matching(np.full(4, 0.1, "f4"), rates))
    assert divergence == pytest.approx(reference.habit_matching(0.1, rates), 1e-4)
