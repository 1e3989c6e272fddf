import numpy as np
import pytest
from support import toy_sentences

from textgan_tf import UserError
from textgan_tf.config import Config, LabelledConfig
from textgan_tf.data.batches import Shuffler
from textgan_tf.data.builtin import state_of_the_union
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources


def split_sets(lines, **settings):
    corpus = load_corpus(Sources([lines]), Config(**settings))
    return {name: set(map(tuple, part.text.sentences())) for name, part in corpus.splits.items()}


def test_splits_share_no_sentence_and_ignore_order_and_seed():
    lines = toy_sentences(2000) * 2
    splits = split_sets(lines)
    assert sum(map(len, splits.values())) == len(set(lines))
    assert 60 < len(splits["valid"]) < 140 and 60 < len(splits["test"]) < 140
    assert split_sets(lines[::-1], seed=5) == splits


def test_the_report_says_what_was_dropped_and_why():
    corpus = load_corpus(Sources([["a b", "", "a b c d", "b"]]), Config(max_length=3))
    report = "\n".join(corpus.report)
    assert "skipped 1 blank" in report and "validating on the training text" in report
    assert "kept 2 training sentences, dropped 1 longer than 3 tokens" in report


def test_sources_are_dealt_in_equal_shares_and_each_epoch_is_whole():
    sources = Sources([[f"big {n}" for n in range(40)], [f"small {n}" for n in range(5)]])
    data = load_corpus(sources, Config()).train
    deal = Shuffler(data, 10, 0, "test")
    rows = np.array([deal.rows(step) for step in range(8)])
    assert (data.groups[rows].sum(axis=1) == 5).all()
    assert np.bincount(rows.ravel()).tolist() == [1] * 40 + [8] * 5
    np.testing.assert_array_equal(Shuffler(data, 10, 0, "test").rows(6), rows[6])
    assert not np.array_equal(deal.rows(8), rows[0])


@pytest.mark.parametrize(
    ("lines", "fix"),
    [
        (["今天天气很好，我们去公园散步。"] * 9, "--tokens char"),
        (["word " * 90] * 9, "--max-length 90"),
    ],
)
def test_plainly_wrong_tokens_name_the_fix(lines, fix):
    with pytest.raises(UserError, match=fix):
        load_corpus(Sources([lines]), Config())


def test_spaced_chinese_is_left_alone():
    assert "公园" in load_corpus(Sources([["我们 去 公园 散步"]]), Config()).vocabulary.words


def test_labels_come_from_columns_and_may_be_missing(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("text,mood,time\na,Good,past\nb,bad,past\nc,,now\nd,good,now\ne,good,now\n")
    corpus = load_corpus(Sources([path]), LabelledConfig(label_column="mood,time"))
    labels = corpus.vocabulary.labels
    assert labels.values == {"mood": ["bad", "good"], "time": ["now", "past"]}
    assert labels.shares == pytest.approx([0, 0.25, 0.5, 0.25], abs=1e-6)
    assert corpus.train.labels[2].tolist() == [-1, 0]
    assert set(labels.draw(np.linspace(0, 0.99, 50), "GOOD")) == {2, 3}
    assert set(labels.draw(np.linspace(0, 0.99, 50), ["mood=bad", "past"])) == {1}
    with pytest.raises(UserError, match="mood=bad, mood=good"):
        labels.parse("happy")


def test_the_built_in_corpus_has_no_notes():
    sentences = state_of_the_union()
    assert 27_000 < len(sentences) < 32_000
    assert not [
        line for line in sentences if "[laughter]" in line.lower() or "[applause]" in line.lower()
    ]


def test_held_out_files_take_the_training_files_labels_by_name_or_position(tmp_path):
    def files(*names):
        for name in names:
            (tmp_path / name).write_text(f"from {name}\n")
        return [tmp_path / name for name in names]

    data = files("b.train.txt", "a.train.txt")
    for names, expected in (
        (("a.valid.txt", "b.valid.txt"), [0, 1]),
        (("x.txt", "y.txt"), [1, 0]),
        (("x.txt",), [-1]),
    ):
        corpus = load_corpus(Sources(data, files(*names)), LabelledConfig())
        assert corpus.valid.labels[:, 0].tolist() == expected
    renamed = [data[0].rename(tmp_path / "c.txt"), data[1]]
    again = load_corpus(Sources(renamed), LabelledConfig(), corpus.vocabulary)
    assert again.digests["train"] == corpus.digests["train"]
    assert again.digests["labels"] != corpus.digests["labels"]
