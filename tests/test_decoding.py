import numpy as np
import pytest
import reference
from keras import ops
from scipy import stats
from scipy.special import log_softmax, softmax
from support import small_setup

from textgan_tf import backend
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.decoding.choose import sample_from_top, sample_word, top_words
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.decoding.soft import SoftArgmax, candidates_for

NEVER_WRITTEN = {"banned": (PAD, UNKNOWN), "banned_first": (END,)}


def random_generator(count=24, end_bias=0.0):
    """Weights large enough that words differ clearly, as after training."""
    generator = small_setup("ae", coverage=True)[2]["generator"]
    generator.projection.kernel.assign(generator.projection.kernel * 3)
    generator.word_bias.assign(end_bias * (np.arange(generator.vocab_size) == END))
    return generator, np.random.default_rng(1).uniform(-1, 1, (count, 12)).astype("f4")


@pytest.mark.parametrize(("size", "count"), [(64, 4), (640, 1), (640, 8), (128, 70), (100, 3)])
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
    ours = sample_from_top(
        logits, rng.random(4000, "f4"), 64, cut.get("k", 64), cut.get("p", 1)
    ).numpy()
    assert set(ours) == set(theirs)
    table = [np.unique(drawn, return_counts=True)[1] for drawn in (ours, theirs)]
    assert stats.chi2_contingency(table).pvalue > 0.01


@pytest.mark.parametrize("sharpness", [2.0, 100.0, 1000.0])
def test_soft_argmax_is_equation_8(sharpness):
    generator, codes = random_generator()
    length, weights = generator.sequence_length, reference.weights_of(generator)
    sentences = SoftArgmax(sharpness, length, candidates_for(sharpness)).write(generator, codes)
    assert (sentences.ids is None) == (sharpness < 100)
    rows = sentences.embed(np.eye(generator.vocab_size, dtype="f4")).numpy()
    for row, written, z in zip(rows, sentences.lengths.numpy(), codes, strict=True):
        expected = reference.soft_sentence(weights, z, sharpness, length)
        np.testing.assert_allclose(row[:written], expected, atol=2e-3)


@pytest.mark.parametrize("sharpness", [2.0, 100.0])
def test_soft_argmax_gradients_equal_finite_differences(sharpness):
    generator, codes = random_generator(count=60 if sharpness > 2 else 6, end_bias=1.5)
    table = np.random.default_rng(2).normal(size=(generator.vocab_size, 3)).astype("f4")
    soft = SoftArgmax(sharpness, 4, candidates_for(sharpness))
    written = soft.write(generator, codes)
    mask = (np.arange(4) < written.lengths.numpy()[:, None])[..., None]

    def ours():
        vectors = soft.differentiable(generator.prepared(), codes, written).embed(table)
        return ops.sum(ops.sin(vectors) * mask), None

    def theirs(w):
        return sum(np.sin(reference.soft_sentence(w, z, sharpness, 4) @ table).sum() for z in codes)

    variables = reference.variables_of(generator)
    gradients = dict(
        zip(variables, backend.value_and_grad(ours, variables.values())[1], strict=True)
    )
    reference.assert_gradients(gradients, theirs, reference.weights_of(generator), rel=1e-2)


def test_argmax_follows_the_equations_and_a_beam_of_one_equals_it():
    generator, codes = random_generator(count=40, end_bias=1.5)
    sampler, weights = Sampler(generator), reference.weights_of(generator)
    uniforms = np.zeros((40, generator.sequence_length), "f4")
    greedy = sampler.write(codes, DecodingConfig(), uniforms)
    for z, row in zip(codes, greedy, strict=True):
        steps = reference.each_logits(weights, z, row, **NEVER_WRITTEN)
        assert all(token == logits.argmax() for token, logits in steps)
    np.testing.assert_array_equal(sampler.write(codes, DecodingConfig(beam=1), uniforms), greedy)


def test_diverse_beams_pay_for_the_words_of_earlier_groups():
    """With one beam a group and no length penalty, each group is a penalised greedy search."""
    generator, codes = random_generator(count=5, end_bias=-50)
    config = DecodingConfig(beam=3, beam_groups=3, diversity=1.5, length_penalty=0)
    weights = reference.weights_of(generator)
    for z, found, scores in zip(codes, *Sampler(generator).search(codes, config), strict=True):
        beams = [[], [], []]
        for _ in range(generator.sequence_length):
            taken = np.zeros(generator.vocab_size)
            for beam in beams:
                *_, (_, logits) = reference.each_logits(weights, z, [*beam, END], **NEVER_WRITTEN)
                beam.append(np.argmax(log_softmax(logits) - 1.5 * taken))
                taken[beam[-1]] += 1
        assert sorted(found.tolist()) == sorted(beams)
        exact = [reference.log_probability(weights, z, row, **NEVER_WRITTEN) for row in found]
        np.testing.assert_allclose(scores, exact, rtol=1e-4)
