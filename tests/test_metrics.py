import json
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate import bleu_score
from scipy import linalg, special, stats
from support import SHARED, needs_shared_data, run_process, toy_sentences

from textgan_tf import UserError, evaluate
from textgan_tf.config import Config
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.metrics.distributions import Parzen, frechet_distance
from textgan_tf.training.monitors import SampleMonitor

sentences = st.lists(
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=9), min_size=2, max_size=7
)
METHOD_1 = bleu_score.SmoothingFunction().method1


def scores_of(samples, references, **options):
    lines = [[" ".join(sentence) for sentence in side] for side in (samples, references)]
    return evaluate(samples=lines[0], references=lines[1], **options)


@given(sentences, sentences, st.integers(2, 5))
def test_bleu_and_self_bleu_equal_nltk(samples, references, n):
    def nltk(references, sample):
        return bleu_score.sentence_bleu(references, sample, [1 / n] * n, METHOD_1)

    scores = scores_of(samples, references)
    assert scores[f"bleu{n}"] == pytest.approx(np.mean([nltk(references, s) for s in samples]))
    others = [nltk(samples[:at] + samples[at + 1 :], s) for at, s in enumerate(samples)]
    assert scores[f"self_bleu{n}"] == pytest.approx(np.mean(others))
    whole = bleu_score.corpus_bleu([references] * len(samples), samples, [1 / n] * n, METHOD_1)
    assert scores_of(samples, references, bleu="corpus")[f"bleu{n}"] == pytest.approx(whole)


@given(sentences, sentences)
def test_ms_jaccard_and_the_shares_equal_plain_counting(samples, references):
    overlaps = []
    for n in range(1, 5):
        ours, theirs = (
            Counter(
                tuple(s[at : at + n]) for s in side * len(other) for at in range(len(s) - n + 1)
            )
            for side, other in ((samples, references), (references, samples))
        )
        if ours | theirs:
            overlaps.append((ours & theirs).total() / (ours | theirs).total())
    scores = scores_of(samples, references, train=[" ".join(s) for s in references])
    assert scores["ms_jaccard"] == pytest.approx(np.prod(overlaps) ** (1 / len(overlaps)))
    assert scores["distinct"] == pytest.approx(len(set(map(tuple, samples))) / len(samples))
    assert scores["copied"] == pytest.approx(np.mean([s in references for s in samples]))
    assert scores["length"] == pytest.approx(np.mean([len(s) for s in samples]))


@pytest.mark.parametrize("seed", range(3))
def test_kde_and_frechet_distance_equal_scipy(seed):
    rng = np.random.default_rng(seed)
    real, fake = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 4)), rng.normal(1, 2, (400, 4))
    expected = -stats.gaussian_kde(real.T, bw_method=1).logpdf(fake.T)
    np.testing.assert_allclose(Parzen(real, ridge=0).negative_log_likelihood(fake), expected)

    left, right = np.cov(real.T), np.cov(fake.T)
    kernel = stats.multivariate_normal(cov=left + 1e-3 * np.trace(left) / 4 * np.eye(4))
    ridged = np.log(60) - special.logsumexp(kernel.logpdf(fake[0] - real))
    assert Parzen(real).negative_log_likelihood(fake[:1])[0] == pytest.approx(ridged)

    gap = np.sum((real.mean(0) - fake.mean(0)) ** 2)
    expected = gap + np.trace(left + right - 2 * linalg.sqrtm(left @ right).real)
    assert frechet_distance(real, fake) == pytest.approx(expected)


@pytest.mark.parametrize("samples", [["a"], ["zebra", "zebra"]])
@pytest.mark.parametrize("level", ["sentence", "corpus"])
def test_very_short_output_scores_low(samples, level):
    scores = evaluate(samples=samples, references=toy_sentences(50), bleu=level)
    assert scores["bleu4"] < 0.01 and scores["ms_jaccard"] == 0
    assert np.isfinite([value for key, value in scores.items() if key != "signature"]).all()


@pytest.mark.parametrize("samples", [[], ["", " "]])
def test_no_samples_are_not_a_score(samples):
    with pytest.raises(UserError, match="is empty"):
        evaluate(samples=samples, references=["a"])


def test_unspaced_text_is_scored_by_characters(capsys):
    given = {"samples": ["今天天气很好。"], "references": ["今天天气不错，我们去公园散步。"]}
    assert evaluate(**given) == evaluate(**given, tokens="char")
    assert "characters are scored" in capsys.readouterr().err


def test_scoring_files_signs_its_scores_and_imports_no_framework(corpus_file):
    code = (
        "import sys; from textgan_tf.cli.main import run; run('evaluate', sys.argv[1:]);"
        "assert not {'tensorflow', 'keras', 'jax'} & set(sys.modules)"
    )
    flags = ("--samples", corpus_file, "--references", corpus_file, "--train", corpus_file)
    done = run_process([sys.executable, "-c", code, *flags, "--json"])
    assert done.returncode == 0, done.stderr
    scores = json.loads(done.stdout)
    assert scores["bleu4"] == scores["copied"] == 1
    signed = dict(part.split(":") for part in scores["signature"].split("|"))
    assert signed["samples"] == signed["references"] == "3000"
    assert {"tokens", "smoothing", "data", "decoding", "seed", "version"} <= signed.keys()


def test_repeating_and_copying_cannot_win_the_selection():
    corpus = load_corpus(Sources([toy_sentences(2000)]), Config())
    monitor, copies = (
        SampleMonitor(corpus, ScoreTokenizer()),
        corpus.vocabulary.decode(corpus.train.chunks(300)[0]["tokens"]),
    )
    best_sentence = " ".join(corpus.splits["valid"].text.sentences()[0])
    clumsy = [line.replace(" a ", " a a ") for line in toy_sentences(300, seed=9)]
    assert monitor(copies)["score"] == 0
    assert monitor([best_sentence] * 300)["score"] < 0.01 < monitor(clumsy)["score"]


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("train.txt", (0.740, 0.520, 0.337, 0.218, 0.574)),
        ("published-samples/mle.txt", (0.731, 0.497, 0.305, 0.189, 0.583)),
        ("published-samples/seqgan.txt", (0.746, 0.498, 0.295, 0.180, 0.670)),
        ("published-samples/leakgan.txt", (0.746, 0.528, 0.355, 0.230, 0.849)),
        ("published-samples/textgan.txt", (0.593, 0.463, 0.277, 0.207, 0.805)),
    ],
)
def test_coco_scores_equal_the_known_ones(name, published):
    files = {"samples": SHARED / "coco" / name, "references": SHARED / "coco/test.txt"}
    expected = json.loads((SHARED / "coco/expected-bleu.json").read_text())[name]
    scores = evaluate(**files, tokens="space")
    assert f"samples:{expected.pop('sentences')}|" in scores["signature"]
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    scores = evaluate(**files)
    keys = ("bleu2", "bleu3", "bleu4", "bleu5", "self_bleu4")
    assert [scores[key] for key in keys] == pytest.approx(published, abs=0.005)
