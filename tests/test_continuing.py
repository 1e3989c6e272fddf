"""`--base` with new text, and `log_probability`."""

import numpy as np
import pytest
from scipy.special import log_softmax
from support import share_with, toy_pairs, toy_sentences

import textgan_tf
from textgan_tf import UserError

OLD = toy_sentences(300)
NEW = [line.replace("dog", "Zebra").replace("cat", "Zebra") for line in toy_sentences(300, 1)]
NEW += ["the " * 20 + "end."]  # longer than the base can write


def test_it_learns_new_words_and_knows_both_texts(trained, corpus_file, tmp_path):
    base = trained("lm")
    model = textgan_tf.train("lm", NEW, base=base.folder.path, out=tmp_path, preset="tiny")
    words = base.vocabulary.tokenizer.words
    assert model.vocabulary.tokenizer.words[: len(words)] == words
    assert share_with(["Zebra"], textgan_tf.load(tmp_path).generate(200)) > 0.1
    assert model.was_read([corpus_file.read_text().splitlines()[0], NEW[0]]).all()


@pytest.mark.parametrize(
    ("old", "new"), [("textgan_mmd",) * 2, ("lm", "vae"), ("seq2seq", "seq2seq")]
)
def test_it_starts_from_the_bases_weights(old, new, trained, tmp_path):
    base, still = trained(old), {"preset": "tiny", "steps": 1, "learning_rate": 0.0}
    if new == "textgan_mmd":
        still |= {"swap_steps": 0, "warmup_steps": 0, "game_steps": 0}
    if new == "seq2seq":
        still["target_data"] = [line.upper() + " zebra" for line in toy_pairs(len(NEW))[1]]
    model = textgan_tf.train(new, NEW, base=base.folder.path, out=tmp_path, **still)
    theirs, ours = base.networks["generator"], model.networks["generator"]
    assert ours.vocab_size > theirs.vocab_size
    np.testing.assert_array_equal(ours.table[: theirs.vocab_size], theirs.table)
    np.testing.assert_array_equal(ours.lstm.kernel, theirs.lstm.kernel)
    if new == "textgan_mmd":
        np.testing.assert_allclose(*(m.encode(OLD[:5], refine=False) for m in (model, base)), 1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lm", {"hidden_size": 7}, "--hidden-size is 64 in --base"),
        ("seq2seq", {}, "only a seq2seq"),
        ("lm", {"reward": len}, "--model reward or steer"),
        (None, {}, "name a model"),
    ],
)
def test_what_the_base_rules_out_is_refused(name, settings, message, trained, tmp_path):
    with pytest.raises(UserError, match=message):
        textgan_tf.train(name, NEW, base=trained("lm").folder.path, out=tmp_path, **settings)


def test_log_probability_is_the_sum_over_the_words(trained):
    model, lines = trained("lm"), OLD[:6]
    tokens = model.vocabulary.batch(lines)
    logits = np.array(model.networks["generator"]((np.zeros((6, 1), "f4"), tokens)), np.float64)
    each = np.take_along_axis(log_softmax(logits, axis=2), tokens[..., None], 2)[..., 0]
    found = model.log_probability([*lines, NEW[-1], "the qwzx."])
    np.testing.assert_allclose(found[:6], np.sum(each, axis=1, where=tokens > 0), rtol=1e-4)
    assert found[6] == -np.inf and -np.inf < found[7] < found[:6].min()
    assert model.log_probability([]).shape == (0,)


def test_a_vae_gives_its_bound_and_a_textgan_nothing(trained):
    bound = trained("vae").log_probability(OLD)
    assert bound.mean() == pytest.approx(trained("vae").likelihood(OLD)["elbo"], rel=1e-4)
    with pytest.raises(UserError, match="has no likelihood"):
        trained("textgan_mmd").log_probability(OLD)
    with pytest.raises(UserError, match="inputs and their outputs"):
        trained("seq2seq").log_probability(OLD)
