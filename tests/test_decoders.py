"""The contract that every decoder keeps. The truth here is its own logits under teacher forcing."""

from dataclasses import asdict

import keras
import numpy as np
import pytest
import reference
from keras import ops
from scipy.special import log_softmax, softmax

from textgan_tf import Discriminator, SentenceCNN, TextGAN, backend
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.data.architecture import Architecture
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.rollouts import Rollouts
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.decoding.soft import SoftArgmax
from textgan_tf.networks.decoders import DECODERS, Decoder, PretrainedDecoder

WORDS, LENGTH = (3, 4, 5), 4
Z = np.random.default_rng(1).uniform(-1, 1, (3, 2)).astype("f4")
TOKENS = np.array([[3, 4, 5, END], [4, END, 0, 0], [5, 5, 3, 3]], "i4")


@pytest.fixture(scope="module", params=[*DECODERS, "llama"])
def decoder(request):
    if request.param in DECODERS:
        return DECODERS[request.param](6, LENGTH, 2, 8, 8, precision="float32")
    shape = asdict(Architecture("llama", 2, 8, 2, 1, 8, 16, 1e-5, 100.0, tied=False))
    decoder, rng = (
        # The first two codes of Z read the second prompt, and the third none.
        PretrainedDecoder(shape, 6, LENGTH, 2, [2], [[3], [5, 4, 3]], precision="float32"),
        np.random.default_rng(0),
    )
    for weight in decoder.weights:
        weight.assign_add(rng.normal(0, 1 / np.sqrt(weight.shape[0]), weight.shape))
    return decoder


@pytest.fixture(scope="module")
def sampler(decoder):
    return Sampler(decoder)


def padded(sentences):
    return np.array([sentence + (PAD,) * (LENGTH - len(sentence)) for sentence in sentences], "i4")


def log_probabilities(decoder, z, tokens, as_written=False, temperature=1):
    """Of each row of `tokens`, from one code. Writing rules out more tokens than training does."""
    logits = np.array(decoder((np.tile(z, (len(tokens), 1)), tokens)), np.float64) / temperature
    if as_written:
        logits[:, :, UNKNOWN] = logits[:, 0, END] = -np.inf
    each = np.take_along_axis(log_softmax(logits, axis=2), tokens[..., None], 2)[..., 0]
    return np.where(tokens != PAD, each, 0).sum(axis=1)


def test_teacher_forcing_equals_stepping_and_its_sentences_sum_to_one(decoder):
    state, forced = decoder.initial_state(Z), decoder((Z, TOKENS)).numpy()
    for time, words in enumerate(TOKENS.T):
        stepped = decoder.logits(decoder.output(state)).numpy()[:, :6]
        np.testing.assert_allclose(stepped[words > 0], forced[words > 0, time], atol=1e-3)
        state = decoder.step(state, decoder.embed(words))
    every = padded(reference.all_sentences((UNKNOWN, *WORDS), LENGTH))
    exact = log_probabilities(decoder, Z[0], every)
    assert np.exp(exact).sum() == pytest.approx(1, abs=1e-5)
    losses = decoder.prepared().negative_log_likelihood(np.tile(Z[0], (len(every), 1)), every)
    np.testing.assert_allclose(-losses.numpy().sum(axis=1), exact, atol=1e-4)


def test_a_fast_output_layer_equals_the_plain_one(decoder):
    outputs = decoder.output(decoder.initial_state(Z))
    for view in (decoder, decoder.prepared(known_only=True)):
        plain = Decoder.logits(view, outputs, 0.5, may_end=False)
        np.testing.assert_allclose(view.logits(outputs, 0.5, False)[:, :6], plain, 1e-5, 1e-5)
    chosen = decoder.candidate_logits(outputs, decoder.candidates(TOKENS[:, :2]))
    expected = np.take_along_axis(decoder.scores(outputs).numpy(), TOKENS[:, :2], 1)
    np.testing.assert_allclose(chosen, expected, atol=1e-5)


@pytest.mark.parametrize(("temperature", "prefix"), [(1.0, ()), (0.5, ()), (2.0, (4,))])
def test_sentences_are_sampled_as_often_as_they_should_be(decoder, sampler, temperature, prefix):
    uniforms = np.random.default_rng(0).random((10_000, LENGTH), "f4")
    config = DecodingConfig(temperature=temperature)
    drawn = sampler.write(np.tile(Z[0], (10_000, 1)), config, uniforms, prefix)
    every = padded(
        [s for s in reference.all_sentences(WORDS, LENGTH)[1:] if s[: len(prefix)] == prefix]
    )
    counts = (drawn[:, None] == every).all(axis=2).sum(axis=0)
    expected = softmax(log_probabilities(decoder, Z[0], every, True, temperature))
    assert counts.sum() == 10_000
    assert np.all(np.abs(counts - 10_000 * expected) < 4 * np.sqrt(10_000 * expected) + 2)


@pytest.mark.parametrize(("length_penalty", "prefix"), [(0.0, ()), (1.0, ()), (0.0, (5, 3))])
def test_a_wide_beam_equals_exhaustive_search(decoder, sampler, length_penalty, prefix):
    tokens, scores = sampler.search(
        Z, DecodingConfig(beam=130, length_penalty=length_penalty), prefix
    )
    every = padded(
        [s for s in reference.all_sentences(WORDS, LENGTH)[1:] if s[: len(prefix)] == prefix]
    )
    for z, rows, found in zip(Z, tokens, scores, strict=True):
        exact = log_probabilities(decoder, z, every, as_written=True)
        exact = (exact - np.logaddexp.reduce(exact)) / (every > 0).sum(axis=1) ** length_penalty
        np.testing.assert_array_equal(rows[0], every[exact.argmax()])
        np.testing.assert_allclose(found[: len(every)], np.sort(exact)[::-1], atol=1e-4)


def test_rollout_values_equal_exact_enumeration(decoder):
    def reward(rows):
        return ops.sum(ops.cast(rows, "float32") * np.array([0.1, -0.2, 0.15, 0.05], "f4"), axis=1)

    def values(z, tokens, uniforms):
        rollouts = Rollouts(decoder.prepared(), z, tokens)
        return rollouts.values(uniforms, reward), rollouts.sentences(uniforms[:, 0])

    copies, uniforms = 1000, np.random.default_rng(0).random((3000, 3, LENGTH, LENGTH), "f4")
    given = (np.repeat(Z, copies, 0), np.repeat(TOKENS, copies, 0), uniforms)
    found, sentences = backend.compiled(values, decoder.variables)(*given)
    by_sentences = reward(sentences.reshape(-1, LENGTH)).numpy().reshape(3, copies, -1).mean(axis=1)
    every = padded(reference.all_sentences((UNKNOWN, *WORDS), LENGTH))
    for place, (z, row) in enumerate(zip(Z, TOKENS, strict=True)):
        weights = np.exp(log_probabilities(decoder, z, every))
        for time in range(np.count_nonzero(row)):
            fits = (every[:, : time + 1] == row[: time + 1]).all(axis=1)
            exact = np.average(reward(every).numpy()[fits], weights=weights[fits])
            assert found.reshape(3, copies, -1)[place, :, time].mean() == pytest.approx(
                exact, abs=0.02
            )
            assert by_sentences[place, time] == pytest.approx(exact, abs=0.04)
    assert not found[np.repeat(TOKENS, copies, 0) == PAD].any()


def test_sparse_soft_argmax_equals_dense_in_value_and_gradient(decoder):
    table = np.random.default_rng(2).normal(size=(6, 3)).astype("f4")

    def value_and_gradients(candidates):
        soft = SoftArgmax(3.0, LENGTH, candidates)
        written = soft.write(decoder.prepared(), Z)
        mask = (np.arange(LENGTH) < written.lengths.numpy()[:, None])[..., None]

        def loss():
            vectors = soft.differentiable(decoder.prepared(), Z, written).embed(table) * mask
            return ops.sum(ops.sin(vectors)), vectors

        vectors, gradients = backend.value_and_grad(loss, decoder.trainable_weights)
        return vectors, np.concatenate([np.ravel(gradient) for gradient in gradients])

    for sparse, dense in zip(value_and_gradients(5), value_and_gradients(None), strict=True):
        assert np.linalg.norm(sparse - dense) < 1e-3 * np.linalg.norm(dense)


def test_without_feedback_the_gradient_is_that_of_given_soft_words(decoder):
    soft = SoftArgmax(3.0, LENGTH, 6, feedback_gradient=False)
    written = soft.write(decoder.prepared(), Z)
    mask = (np.arange(LENGTH) < written.lengths.numpy()[:, None])[..., None]

    def ours():
        return soft.differentiable(decoder.prepared(), Z, written).probabilities

    def theirs():
        view = decoder.prepared()
        logits = view.exact_logits(
            view.teacher_force(Z, written.embed(view.table), written.lengths)
        )
        return ops.softmax(3.0 * ops.take_along_axis(logits, written.ids, axis=2))

    def gradient(probabilities):
        def loss():
            return ops.sum(probabilities() * mask * np.arange(6, dtype="f4")), {}

        gradients = backend.value_and_grad(loss, decoder.trainable_weights)[1]
        return np.concatenate(list(map(np.ravel, gradients)))

    np.testing.assert_allclose(gradient(ours), gradient(theirs), atol=1e-3, rtol=1e-3)


def test_it_plays_the_game(decoder):
    unprompted = {
        k: v for k, v in decoder.get_config().items() if k not in ("label_sizes", "prompts")
    }
    generator = type(decoder).from_config(unprompted)
    generator.set_weights(decoder.get_weights())
    discriminator = Discriminator(SentenceCNN(6, 8, 8, [2], precision="float32"), 2, 8)
    real = np.tile(np.array([4, 3, 5, END], "i4"), (32, 1))

    def distance(game):
        return float(game.test_step(real)["matching"])

    for straight_through in (8, 0):
        options = {"sharpness": 1.0, "straight_through": straight_through, "habit_weight": 0}
        game = TextGAN(generator, discriminator, matching="mean", **options)
        game.averages_logs = False
        rate = 0.005 if isinstance(decoder, PretrainedDecoder) else 0.03
        game.compile(
            {"generator": keras.optimizers.Adam(rate), "discriminator": keras.optimizers.SGD(0.0)}
        )
        before, weights = distance(game), generator.get_weights()
        for _ in range(1 if straight_through else 12):
            game.train_step(real)
        pairs = zip(generator.weights, weights, strict=True)
        assert not [new.path for new, old in pairs if (new.numpy() == old).all()]
    assert distance(game) < before / 2
