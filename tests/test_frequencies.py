"""Fitting the generator's bias to the frequencies of words."""

import numpy as np
import pytest
from scipy.special import softmax
from support import small_setup, toy_sentences

import textgan_tf
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.objectives.frequencies import expected_counts, match_word_frequencies


def shares(tokens, size):
    return np.bincount(tokens[tokens != PAD], minlength=size) / np.count_nonzero(tokens)


def test_expected_counts_are_the_sum_of_each_positions_probabilities():
    _, corpus, networks = small_setup("lm")
    generator, tokens = networks["generator"], corpus.train.batch(np.arange(7))["tokens"]
    z = np.zeros((7, 1), "f4")
    logits = np.array(generator((z, tokens)), np.float64)
    logits[..., UNKNOWN] = -np.inf
    expected = softmax(logits, axis=2)[tokens != PAD].sum(axis=0)
    np.testing.assert_allclose(expected_counts(generator, z, tokens), expected, atol=1e-4)


def test_an_untrained_sampler_comes_to_use_each_word_as_often_as_the_text():
    _, corpus, networks = small_setup("lm")
    generator, sampler = networks["generator"], Sampler(networks["generator"])
    real = shares(corpus.train.batch(np.arange(100))["tokens"], generator.vocab_size)
    uniforms = np.random.default_rng(0).random((4000, generator.sequence_length), "f4")

    def distance():
        tokens = sampler.write(np.zeros((4000, 1), "f4"), DecodingConfig(temperature=1), uniforms)
        return np.abs(shares(tokens, len(real)) - real)[END + 1 :].sum()

    before = distance()
    match_word_frequencies(generator, networks["prior"], corpus.train, 8, samples_words=True)
    assert distance() < 0.1 < before / 3


@pytest.mark.usefixtures("eager")
def test_the_game_ends_by_giving_argmax_the_texts_words(trained, tmp_path):
    base, lines = trained("textgan_mmd"), toy_sentences(1500, seed=5)
    lines += [line for line in lines if "dog" in line] * 4  # which makes half of them
    settings = {"preset": "tiny", "train_steps": 0, "swap_steps": 0, "warmup_steps": 0, "steps": 1}
    settings |= {"base": base.folder.path, "frequency_rounds": 16, "batch_size": 16}
    model = textgan_tf.train("textgan_mmd", lines, out=tmp_path, **settings)
    before, after = (np.mean(["dog" in s for s in m.sample(500)]) for m in (base, model))
    assert before + 0.1 < after < 0.6
