from dataclasses import asdict

import keras
import numpy as np
import pytest
import reference
from keras import ops
from scipy import stats
from support import small_setup

from textgan_tf import TextGANError, backend
from textgan_tf import networks as nets
from textgan_tf.data.architecture import Architecture
from textgan_tf.networks.base import Network
from textgan_tf.networks.recurrent import PackedLSTM
from textgan_tf.networks.sentences import Embedded
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.swap import swap_two_words
from textgan_tf.runs.weights import named_variables

TOKENS = np.array([[3, 4, 5, 6, 7, 1], [4, 1, 0, 0, 0, 0], [5, 5, 3, 1, 0, 0]], "i4")
LENGTHS = (TOKENS > 0).sum(axis=1).astype("i4")
Z = np.random.default_rng(0).random((3, 4), "f4")
EXACT = {"precision": "float32"}
GPT2 = asdict(Architecture("gpt2", 1, 4, 2, 2, 8, 16, 1e-5))


def cnn():
    return nets.SentenceCNN(8, 4, [2, 3], windows=[2, 3], **EXACT)


EXAMPLES = {
    "AttentionDecoder": lambda: (
        nets.AttentionDecoder(8, 6, 4, embedding_size=4, hidden_size=4),
        (np.ones((3, 2, 5), "f4"), TOKENS),
    ),
    "BagOfWords": lambda: (nets.BagOfWords(8, 3), TOKENS),
    "Classifier": lambda: (nets.Classifier(cnn(), [2, 3]), TOKENS),
    "Compressor": lambda: (nets.Compressor(4, 2), Z),
    "Critic": lambda: (nets.Critic(4, 3), Z),
    "Discriminator": lambda: (nets.Discriminator(cnn(), 4, 3, batch_norm=True), TOKENS),
    "GaussianEncoder": lambda: (nets.GaussianEncoder(nets.SentenceRNN(8, 4, 3), 2), TOKENS),
    "GaussianPrior": lambda: (nets.GaussianPrior(2, [2], [0.3, 0.7]), Z),
    "HierarchyPrior": lambda: (nets.HierarchyPrior(2, 2, 2), Z),
    "HighwayDiscriminator": lambda: (nets.HighwayDiscriminator(cnn()), TOKENS),
    "LSTMDecoder": lambda: (nets.LSTMDecoder(8, 6, 4, 4, 4, seed=3), (Z, TOKENS)),
    "MixturePrior": lambda: (nets.MixturePrior(2, 4, label_sizes=[2]), Z),
    "NoPrior": lambda: (nets.NoPrior(2), Z),
    "PretrainedDecoder": lambda: (nets.PretrainedDecoder(GPT2, 8, 6, 4), (Z, TOKENS)),
    "SentenceCNN": lambda: (cnn(), TOKENS),
    "SentenceRNN": lambda: (nets.SentenceRNN(8, 4, 3), TOKENS),
    "SequenceEncoder": lambda: (nets.SequenceEncoder(8, 6, 4, 4, "cnn"), TOKENS),
    "SphericalEncoder": lambda: (nets.SphericalEncoder(cnn(), 2), TOKENS),
    "SteeredPrior": lambda: (nets.SteeredPrior(nets.MixturePrior(2), 3), Z),
    "TransformerDecoder": lambda: (nets.TransformerDecoder(8, 6, 4, 4, 4, 1), (Z, TOKENS)),
    "TransformerFeatures": lambda: (nets.TransformerFeatures(GPT2, 8, 3), TOKENS),
    "UniformPrior": lambda: (nets.UniformPrior(2), Z),
}


@pytest.mark.parametrize(
    "name", sorted(set(nets.__all__) - {"Decoder", "FeatureExtractor", "Prior"})
)
def test_every_network_saves_loads_and_describes_itself(name, tmp_path):
    network, inputs = EXAMPLES[name]()
    for variable in network.weights:  # so that only loading, not the seed, can bring them back
        variable.assign(variable + 0.01)
    network.save(tmp_path / "network.keras")
    loaded = keras.saving.load_model(tmp_path / "network.keras", safe_mode=True)
    assert type(loaded) is type(network)
    np.testing.assert_array_equal(loaded(inputs), network(inputs))
    assert len(named_variables({"n": loaded})) == len(network.weights)
    lines = []
    loaded.summary(print_fn=lines.append, line_length=120)
    summary = "".join(lines)
    assert f"Total params: {network.count_params():,}" in summary and "unbuilt" not in summary
    assert all(layer.name in summary for layer in network.layers) and " ? " not in summary


def test_weights_have_steady_keys_and_a_collision_is_an_error():
    def network(*names):
        made = Network("n")
        made.parts = [made.initialized(keras.layers.Dense(1, name=name), (1, 1)) for name in names]
        return {"n": made}

    keys = ["n/dense/kernel", "n/dense/bias", "n/dense_1/kernel", "n/dense_1/bias"]
    assert (
        list(named_variables(network(None, None)))
        == list(named_variables(network(None, None)))
        == keys
    )
    with pytest.raises(TextGANError, match="two weights are both n/head/kernel"):
        named_variables(network("head", "head"))


def test_the_packed_cnn_equals_its_conv1d_layers_and_the_equations(optimized_graphs):
    network = nets.SentenceCNN(8, 4, 3, windows=[1, 3, 4, 20], **EXACT)
    network.bias.assign(np.arange(12) / 12)
    vectors = network.embedding(TOKENS) * (TOKENS > 0)[..., None]
    stock = np.concatenate([layer(vectors) for layer in network.convolutions], axis=2)
    expected = np.where(TOKENS[..., None] > 0, stock, -np.inf).max(axis=1) + network.bias.numpy()
    np.testing.assert_allclose(network.pool(TOKENS), expected, atol=1e-5)

    def theirs(w):
        return np.sin(np.tanh(reference.pooled_tokens(w, TOKENS))).sum()

    variables = reference.variables_of(network)

    def gradients(tokens):  # compiled, since only a graph loses the shapes of a wide window
        return backend.value_and_grad(
            lambda: (ops.sum(ops.sin(network(tokens))), ()), variables.values()
        )[1]

    found = dict(
        zip(variables, backend.compiled(gradients, network.variables)(TOKENS), strict=True)
    )
    reference.assert_gradients(found, theirs, reference.weights_of(network))


def test_the_packed_lstm_equals_the_stock_one():
    vectors = np.random.default_rng(0).normal(size=(3, 6, 4)).astype("f4")
    ours, stock = (
        Network("n").initialized(PackedLSTM(5, "lstm"), vectors.shape),
        keras.layers.LSTM(5, return_sequences=True),
    )
    stock.build(vectors.shape)
    stock.set_weights([*np.split(ours.kernel.numpy(), [4]), np.repeat([0, 1, 0, 0], 5)])
    inside = TOKENS > 0
    np.testing.assert_allclose(ours(vectors, LENGTHS)[inside], stock(vectors)[inside], atol=1e-5)


def test_attention_equals_the_stock_layer():
    decoder = nets.AttentionDecoder(8, 6, 4, embedding_size=4, hidden_size=6, **EXACT)
    encoded = nets.SequenceEncoder(8, 6, 4, 4, **EXACT)(TOKENS[::-1])
    outputs, weights = decoder.outputs_and_attention(encoded, decoder.embed(TOKENS), LENGTHS)
    own, states = outputs[..., : decoder.lstm_size], encoded[..., :-1]
    stock = keras.layers.AdditiveAttention()
    stock.build([(None, None, 3)] * 2)
    stock.scale.assign(decoder.energy.kernel[:, 0])
    given, masks = [decoder.query(own), states, decoder.keys(states)], [None, encoded[..., -1] > 0]
    context, expected = stock(given, mask=masks, return_attention_scores=True)
    np.testing.assert_allclose(weights[TOKENS > 0], expected[TOKENS > 0], atol=1e-5)
    np.testing.assert_allclose(outputs[TOKENS > 0][:, -4:], context[TOKENS > 0], atol=1e-5)


def test_noise_is_uniform_and_independent_and_its_dropout_is_the_stock_one():
    like = np.ones((200, 3, 100), "f4")
    noises = [Noise(0, "a", 0), Noise(1, "a", 0), Noise(0, "b", 0), Noise(0, "a", 1)]
    draws = [noise.uniform("p", like, 100).numpy() for noise in noises]
    draws.append(noises[0].uniform("q", like, 100).numpy())
    np.testing.assert_array_equal(Noise(0, "a", 0).uniform("p", like, 100), draws[0])
    assert all(stats.kstest(draw.ravel(), "uniform").pvalue > 0.001 for draw in draws)
    shifted = [draw.ravel() for draw in (*draws, np.roll(draws[0], 1), np.roll(draws[0], 1, 0))]
    assert np.abs(np.corrcoef(shifted) - np.eye(7)).max() < 0.025
    assert stats.kstest(np.ravel(Noise(0, "a", 0).normal("p", like)), "norm").pvalue > 0.001

    stock = keras.layers.Dropout(0.3, noise_shape=(None, 1, None), seed=0)(like, training=True)
    ours = Noise(0, "a", 0).dropout("p", like, 0.3)
    np.testing.assert_allclose(np.unique(ours), np.unique(stock), rtol=1e-6)
    assert (
        np.mean(ours) == pytest.approx(np.mean(stock), abs=0.02) and not np.ptp(ours, axis=1).any()
    )
    assert Noise(0, "a", 0, training=False).dropout("p", like, 0.3) is like


@pytest.mark.parametrize("name", ["GaussianEncoder", "Discriminator", "HighwayDiscriminator"])
def test_padding_changes_no_feature(name):
    network = EXAMPLES[name]()[0]
    np.testing.assert_allclose(
        network(TOKENS), network(np.pad(TOKENS, [(0, 0), (0, 7)])), atol=1e-6
    )
    np.testing.assert_allclose(network(TOKENS)[1:2], network(TOKENS[1:2]), atol=1e-6)


def test_padding_changes_no_loss_and_what_follows_the_end_is_unseen():
    losses = nets.LSTMDecoder(8, 6, 4, 4, 4, **EXACT).negative_log_likelihood
    wider = losses(Z, np.pad(TOKENS, [(0, 0), (0, 7)]))
    np.testing.assert_allclose(wider[:, :-7], losses(Z, TOKENS), atol=1e-5)
    assert not np.any(wider[:, -7:])
    network = cnn()
    garbled = np.where(TOKENS[..., None] > 0, network.embedding(TOKENS), 99.0)
    np.testing.assert_array_equal(network.pool(TOKENS), network.pool(Embedded(garbled, LENGTHS)))


def test_bfloat16_is_close_to_float32_in_loss_and_gradient():
    results = []
    for precision in ("float32", "bfloat16"):
        _, corpus, networks = small_setup("ae", precision=precision, hidden_size=32)
        tokens = corpus.train.batch(np.arange(60))["tokens"]

        def loss(networks=networks, tokens=tokens):
            z = networks["encoder"](tokens)
            total = ops.sum(networks["generator"].prepared().negative_log_likelihood(z, tokens))
            return total, total

        value, gradients = backend.value_and_grad(loss, networks["generator"].weights)
        results.append((float(value), np.concatenate([np.ravel(g) for g in gradients])))
    (exact, exact_gradient), (rough, rough_gradient) = results
    assert rough == pytest.approx(exact, rel=3e-3)
    assert (
        0 < np.linalg.norm(rough_gradient - exact_gradient) < 0.03 * np.linalg.norm(exact_gradient)
    )


def test_a_fitted_prior_draws_like_its_codes_and_its_labels():
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(900, 2)) @ [[1, 0.5], [0, 0.2]]
    codes += rng.choice([-5, 5], (900, 1), p=[0.3, 0.7])
    prior = nets.MixturePrior(2, 8, label_sizes=[2], label_shares=[0.9, 0.1])
    prior.fit_to(codes, noise=0.0)
    drawn = prior(rng.random((20_000, prior.noise_size), "f4")).numpy()
    assert np.mean(drawn[:, 0] < 0) == pytest.approx(np.mean(codes[:, 0] < 0), abs=0.02)
    right = [np.cov(points[points[:, 0] > 0, :2].T) for points in (drawn, codes)]
    np.testing.assert_allclose(*right, atol=0.05)
    np.testing.assert_allclose(drawn[:, 2:].mean(axis=0), [0.9, 0.1], atol=0.01)


def test_swapping_moves_exactly_two_words():
    tokens = np.array([[5, 6, 7, 8, 1, 0]] * 200 + [[5, 1, 0, 0, 0, 0]], "i4")
    swapped = swap_two_words(tokens, np.random.default_rng(0).random((201, 2), "f4")).numpy()
    assert ((swapped != tokens).sum(axis=1) == [2] * 200 + [0]).all()
    np.testing.assert_array_equal(np.sort(swapped), np.sort(tokens))
    assert len(np.unique(swapped[:200], axis=0)) == 6
