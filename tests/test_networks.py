import dataclasses

import numpy as np
import pytest
import reference
from keras import ops
from support import small_setup

from textgan_tf import backend
from textgan_tf.losses.likelihood import word_losses
from textgan_tf.networks.priors import MixturePrior
from textgan_tf.objectives.swap import swap_two_words


def test_cnn_equals_a_plain_convolution():
    _, corpus, networks = small_setup("ae", ["a", "a b", "b a c d e f g"] * 20)
    tokens, encoder = corpus.train.batch(np.arange(50))["tokens"], networks["encoder"]
    expected = np.tanh(reference.pooled_tokens(reference.weights_of(encoder), tokens))
    np.testing.assert_allclose(encoder(tokens), expected, atol=1e-5)
    np.testing.assert_allclose(encoder.predict(tokens, verbose=0), expected, atol=1e-5)


def test_generator_is_a_keras_model_of_logits():
    _, corpus, networks = small_setup("ae")
    tokens, generator = corpus.train.batch(np.arange(1))["tokens"], networks["generator"]
    code, weights = np.full((1, 12), 0.5, "f4"), reference.weights_of(generator)
    expected = reference.logits(weights, reference.first_state(weights, code[0]))
    np.testing.assert_allclose(generator((code, tokens))[0, 0, 1:], expected[1:], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "network"),
    [("vae", "encoder"), ("textgan_mmd", "discriminator"), ("seqgan", "discriminator")],
)
def test_padding_changes_no_feature(model, network):
    _, corpus, networks = small_setup(model, **{"encoder": "rnn"} if model == "vae" else {})
    tokens = corpus.train.batch(np.arange(40))["tokens"]
    wider = np.pad(tokens, [(0, 0), (0, 7)])
    np.testing.assert_allclose(networks[network](tokens), networks[network](wider), atol=1e-6)
    np.testing.assert_allclose(
        networks[network](tokens)[:1], networks[network](tokens[:1]), atol=1e-6
    )


def test_padding_changes_no_loss_and_what_follows_the_end_is_unseen():
    _, corpus, networks = small_setup("ae")
    tokens, codes = corpus.train.batch(np.arange(40))["tokens"], np.ones((40, 12), "f4")
    losses = word_losses(networks["generator"].cell(), codes, np.pad(tokens, [(0, 0), (0, 7)]))
    np.testing.assert_allclose(
        losses[:, :-7], word_losses(networks["generator"].cell(), codes, tokens), atol=1e-5
    )
    assert not np.any(losses[:, -7:])

    encoder, lengths = networks["encoder"], (tokens > 0).sum(axis=1).astype("i4")
    vectors = encoder.table.numpy()[tokens]
    garbled = np.where(tokens[..., None] > 0, vectors, 99.0)
    np.testing.assert_array_equal(encoder.pool(vectors, lengths), encoder.pool(garbled, lengths))


def test_bfloat16_is_close_to_float32_in_loss_and_gradient():
    results = []
    for precision in ("float32", "bfloat16"):
        _, corpus, networks = small_setup("ae", precision=precision, hidden_size=32)
        tokens = corpus.train.batch(np.arange(60))["tokens"]

        def loss(networks=networks, tokens=tokens):
            total = ops.sum(
                word_losses(networks["generator"].cell(), networks["encoder"](tokens), tokens)
            )
            return total, total

        value, gradients = backend.value_and_grad(loss, networks["generator"].weights)
        results.append((float(value), np.concatenate([np.ravel(g) for g in gradients])))
    (exact, exact_gradient), (rough, rough_gradient) = results
    assert rough == pytest.approx(exact, rel=3e-3)
    assert (
        0 < np.linalg.norm(rough_gradient - exact_gradient) < 0.03 * np.linalg.norm(exact_gradient)
    )


def test_a_fitted_prior_draws_like_its_codes():
    config, corpus, _ = small_setup("textgan_mmd")
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(900, 2)) @ [[1, 0.5], [0, 0.2]] + rng.choice(
        [-5, 5], (900, 1), p=[0.3, 0.7]
    )
    prior = MixturePrior(dataclasses.replace(config), corpus.vocabulary, 2, parts=8)
    prior.fit_to(codes, np.zeros(900, int), noise=0.0)
    drawn = prior(prior.noise(rng, 20_000)).numpy()
    assert np.mean(drawn[:, 0] < 0) == pytest.approx(np.mean(codes[:, 0] < 0), abs=0.02)
    np.testing.assert_allclose(
        np.cov(drawn[drawn[:, 0] > 0].T), np.cov(codes[codes[:, 0] > 0].T), atol=0.05
    )


def test_swapping_moves_exactly_two_words():
    tokens = np.array([[5, 6, 7, 8, 1, 0]] * 200 + [[5, 1, 0, 0, 0, 0]], "i4")
    swapped = swap_two_words(tokens, np.random.default_rng(0).random((201, 2), "f4")).numpy()
    assert ((swapped != tokens).sum(axis=1) == [2] * 200 + [0]).all()
    np.testing.assert_array_equal(np.sort(swapped), np.sort(tokens))
    assert len(np.unique(swapped[:200], axis=0)) == 6
