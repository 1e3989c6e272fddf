import itertools

import numpy as np
import pytest
import reference
from keras import ops
from scipy import stats
from scipy.special import softmax
from support import small_setup

from textgan_tf import backend
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.decoding.choose import sample_from_top, sample_word, top_words
from textgan_tf.decoding.rollouts import prefix_values
from textgan_tf.decoding.rule import Rule
from textgan_tf.decoding.soft import SoftArgmax, candidates_for
from textgan_tf.decoding.writer import Writer

NEVER_WRITTEN = {"banned": (PAD, UNKNOWN), "banned_first": (END,)}


def random_generator(sentences=None, count=24, scale=3):
    """Weights large enough that words differ clearly, as after training."""
    _, _, networks = small_setup("ae", sentences, coverage=True)
    generator = networks["generator"]
    generator.projection.assign(generator.projection * scale)
    return generator, np.random.default_rng(1).uniform(-1, 1, (count, 12)).astype("f4")


def all_sentences(words, width):
    ended = [(*body, END) for n in range(width) for body in itertools.product(words, repeat=n)]
    return ended + list(itertools.product(words, repeat=width))


@pytest.mark.parametrize(("size", "count"), [(64, 4), (640, 1), (640, 8), (128, 70)])
def test_top_words_equal_a_full_sort(size, count):
    logits = np.random.default_rng(size).normal(size=(50, size)).astype("f4")
    np.testing.assert_array_equal(top_words(logits, count), np.argsort(-logits)[:, :count])


def test_sampling_inverts_the_cumulative_distribution():
    logits = np.random.default_rng(0).normal(0, 2, 192).astype("f4")
    uniforms = ((np.arange(20_000) + 0.5) / 20_000).astype("f4")
    drawn = sample_word(np.tile(logits, (20_000, 1)), uniforms).numpy()
    np.testing.assert_allclose(
        np.bincount(drawn, minlength=192) / 20_000, softmax(logits), atol=1e-4
    )


@pytest.mark.parametrize("cut", [{"k": 5}, {"p": 0.7}])
def test_top_k_and_top_p_sample_as_keras_nlp_does(cut):
    samplers = pytest.importorskip("keras_nlp").samplers
    sampler = (samplers.TopKSampler if "k" in cut else samplers.TopPSampler)(**cut, seed=0)
    rng = np.random.default_rng(0)
    logits = np.tile(rng.normal(0, 1.5, 64).astype("f4"), (4000, 1))
    theirs = np.asarray(sampler.get_next_token(ops.softmax(logits)))
    ours = sample_from_top(logits, rng.random(4000, "f4"), cut.get("k"), cut.get("p", 1)).numpy()
    assert set(ours) == set(theirs)
    table = [np.unique(drawn, return_counts=True)[1] for drawn in (ours, theirs)]
    assert stats.chi2_contingency(table).pvalue > 0.01


@pytest.mark.parametrize("sharpness", [2.0, 100.0, 1000.0])
def test_soft_argmax_is_equation_8(sharpness):
    generator, codes = random_generator()
    soft = SoftArgmax(sharpness, generator.width, candidates_for(sharpness))
    sentences = soft.write(generator.cell(), codes)
    assert (sentences.ids is None) == (sharpness < 100)
    shares = sentences.embed(np.eye(generator.table.shape[0], dtype="f4")).numpy()
    for row, length, code in zip(shares, sentences.lengths.numpy(), codes, strict=True):
        weights = reference.weights_of(generator)
        expected = reference.soft_sentence(weights, code, sharpness, generator.width)
        np.testing.assert_allclose(row[:length], expected, atol=2e-3)


@pytest.mark.parametrize("sharpness", [100.0, 1000.0])
def test_sparse_soft_argmax_equals_dense_in_value_and_gradient(sharpness):
    generator, codes = random_generator(count=200)
    generator.word_bias.assign(1.5 * (np.arange(generator.table.shape[0]) == END))
    table = np.random.default_rng(2).normal(size=(generator.table.shape[0], 3)).astype("f4")

    def value_and_gradients(candidates):
        soft = SoftArgmax(sharpness, generator.width, candidates)
        written = soft.write(generator.cell(), codes)
        assert len(set(written.lengths.numpy())) > 2
        mask = (np.arange(generator.width) < written.lengths.numpy()[:, None])[..., None]

        def loss():
            vectors = soft.differentiable(generator.cell(), codes, written).embed(table) * mask
            return ops.sum(ops.sin(vectors)), vectors

        return backend.value_and_grad(loss, generator.weights)

    sparse, dense = value_and_gradients(candidates_for(sharpness)), value_and_gradients(None)
    np.testing.assert_allclose(sparse[0], dense[0], atol=5e-3)
    for ours, theirs in zip(sparse[1], dense[1], strict=True):
        assert np.linalg.norm(ours - theirs) < 5e-3 * np.linalg.norm(theirs)


def test_argmax_follows_the_equations_and_a_beam_of_one_equals_it():
    generator, codes = random_generator(count=40)
    generator.word_bias.assign(1.5 * (np.arange(generator.table.shape[0]) == END))
    writer, rng, weights = (
        Writer(generator),
        np.random.default_rng(0),
        reference.weights_of(generator),
    )
    greedy = writer.write(codes, Rule(), rng)
    for code, row in zip(codes, greedy, strict=True):
        state = reference.first_state(weights, code)
        for place, token in enumerate(row[row > 0]):
            assert (
                token
                == reference.logits(weights, state, (PAD, UNKNOWN, END)[: 2 + (not place)]).argmax()
            )
            state = reference.next_state(weights, state, weights["table"][token], code)
    np.testing.assert_array_equal(writer.write(codes, Rule(beam=1), rng), greedy)


@pytest.mark.parametrize("length_penalty", [0.0, 1.0])
def test_a_wide_beam_equals_exhaustive_search(length_penalty):
    generator, codes = random_generator(["a b c"], count=6, scale=1)
    tokens, scores = Writer(generator).search(codes, Rule(beam=130, length_penalty=length_penalty))
    weights, options = reference.weights_of(generator), all_sentences((3, 4, 5), 4)[1:]
    for code, rows, found in zip(codes, tokens, scores, strict=True):
        exact = [
            reference.log_probability(weights, code, option, **NEVER_WRITTEN)
            / len(option) ** length_penalty
            for option in options
        ]
        assert tuple(rows[0][rows[0] > 0]) == options[np.argmax(exact)]
        np.testing.assert_allclose(found[: len(options)], np.sort(exact)[::-1], atol=1e-4)


def test_diverse_beams_differ_more():
    generator, codes = random_generator()

    def different_words(**options):
        tokens = Writer(generator).search(codes, Rule(beam=6, **options))[0]
        return np.mean([len(set(column)) for beams in tokens for column in beams.T[:5]])

    assert different_words(beam_groups=6) > 1.5 * different_words()


def test_rollout_values_equal_exact_enumeration():
    generator, codes = random_generator(["a b c"], count=3, scale=1)
    tokens = np.array([[3, 4, 5, END], [4, END, 0, 0], [5, 5, 3, 3]], "i4")
    uniforms = np.random.default_rng(0).random((3, 3000, 4, 4), "f4")

    def reward(rows):
        return ops.sum(ops.cast(rows, "float32") * np.array([0.1, -0.2, 0.15, 0.05], "f4"), axis=1)

    def values(codes, tokens, uniforms):
        return prefix_values(generator.cell(), codes, tokens, uniforms, reward)

    found = backend.compiled(values, generator.variables)(codes, tokens, uniforms)
    weights, options = reference.weights_of(generator), all_sentences((UNKNOWN, 3, 4, 5), 4)
    rewards = reward(np.array([option + (0,) * (4 - len(option)) for option in options])).numpy()
    for code, row, ours in zip(codes, tokens, found, strict=True):
        chances = np.exp([reference.log_probability(weights, code, option) for option in options])
        for time in range(4):
            fits = [option[: time + 1] == tuple(row[: time + 1]) for option in options]
            exact = np.average(rewards[fits], weights=chances[fits]) if row[time] else 0
            assert ours[time] == pytest.approx(exact, abs=0.02)
