import numpy as np
import pytest
from support import toy_sentences

from textgan_tf import UserError
from textgan_tf.config import Config
from textgan_tf.data.batches import BatchSampler
from textgan_tf.data.builtin import state_of_the_union
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.settings import LabelledConfig


def split_sets(lines, **settings):
    corpus = load_corpus(Sources([lines]), Config(**settings))
    return {name: set(part.text.lines()) for name, part in corpus.splits.items()}


def test_splits_share_no_sentence_and_ignore_order_and_seed():
    lines = toy_sentences(2000) * 2
    splits = split_sets(lines)
    assert sum(map(len, splits.values())) == len(set(lines))
    assert 60 < len(splits["valid"]) < 140 and 60 < len(splits["test"]) < 140
    assert split_sets(lines[::-1], seed=5) == splits


def test_text_that_differs_only_in_case_or_spacing_shares_no_stage():
    texts = (["a b, a"], ["a b, A"], ["a b , a b,"], ["a b, a b ,"])
    digests = [load_corpus(Sources([lines * 2 + ["a, b"]]), Config()).digests for lines in texts]
    assert digests[0]["train"] == digests[1]["train"] and digests[0] != digests[1]
    assert digests[2]["train"] == digests[3]["train"] and digests[2] != digests[3]


def test_the_report_says_what_was_dropped_and_why():
    corpus = load_corpus(Sources([["a b", "", "a b c d", "b"]]), Config(max_length=3))
    report = "\n".join(corpus.report)
    assert "skipped 1 blank" in report and "validating on the training text" in report
    assert "kept 2 training sentences, dropped 1 longer than 3 tokens" in report


def test_sources_are_mixed_by_size_or_in_equal_shares_and_each_epoch_is_whole():
    sources = Sources([[f"big {n}" for n in range(40)], [f"small {n}" for n in range(5)]])
    by_size = load_corpus(sources, LabelledConfig())
    assert sorted(BatchSampler(by_size.train, 45, 0, "test").rows(1)) == list(range(45))
    assert by_size.vocabulary.labels.shares == pytest.approx([40 / 45, 5 / 45])
    data = load_corpus(sources, LabelledConfig(equal_shares=True)).train
    assert data.vocabulary.labels.shares == pytest.approx([0.5, 0.5])
    deal = BatchSampler(data, 10, 0, "test")
    rows = np.array([deal.rows(step) for step in range(8)])
    assert (data.groups[rows].sum(axis=1) == 5).all()
    assert np.bincount(rows.ravel()).tolist() == [1] * 40 + [8] * 5
    np.testing.assert_array_equal(BatchSampler(data, 10, 0, "test").rows(6), rows[6])
    assert not np.array_equal(deal.rows(8), rows[0])


@pytest.mark.parametrize(
    ("lines", "fix"),
    [
        (["今天天气很好，我们去公园散步。"] * 9, "--tokens char"),
        (["วันนี้อากาศดีมาก เราไปเดินเล่นที่สวนสาธารณะ"] * 9, "--tokens char"),
        (["word " * 190] * 9, "--split-sentences, or pass --max-length 190"),
    ],
)
def test_plainly_wrong_tokens_name_the_fix(lines, fix):
    with pytest.raises(UserError, match=fix):
        load_corpus(Sources([lines]), Config())


@pytest.mark.parametrize("line", ["我们 去 公园 散步", "วันนี้ อากาศ ดี เรา ไป เดินเล่น ที่ สวนสาธารณะ"])
def test_spaced_chinese_and_thai_are_left_alone(line):
    assert set(load_corpus(Sources([[line]]), Config()).vocabulary.tokenizer.words) == {
        *line.split()
    }


def test_the_length_limit_comes_from_the_data():
    corpus = load_corpus(Sources(), Config())
    assert 0.985 < len(corpus.train) / len(corpus.splits["train"]) < 1
    assert load_corpus(Sources([["a b"] * 150 + ["a " * 30]]), Config()).vocabulary.longest == 30
    with pytest.raises(UserError, match="tokens: pass --max-length"):
        load_corpus(Sources([["a " * 200]]), Config(split_sentences=True))


def test_a_label_is_one_class_in_any_spelling_and_comes_back_as_typed(tmp_path):
    cells = ["1", "1.0", "NaN", " 1", "Straße", "STRASSE", "Straße", "null", "01", "NA"]
    (tmp_path / "a.csv").write_text("text,kind\n" + "".join(f"a,{c}\n" for c in cells), "utf-8")
    corpus = load_corpus(Sources([tmp_path / "a.csv"]), LabelledConfig(label_column=2))
    labels = corpus.vocabulary.labels
    assert labels.values == {"2": ["01", "1", "NA", "Straße"]}
    assert corpus.train.labels[:, 0].tolist() == [1, 1, -1, 1, 3, 3, 3, -1, 0, 2]
    assert [labels.parse(label)[0] for label in (1, 1.0, "2=strasse", {"2": 1})] == [1, 1, 3, 1]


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


@pytest.mark.parametrize(
    ("training", "held_out", "expected"),
    [
        ("pos.txt neg.txt", "neg_dev.txt pos_dev.txt", ["neg", "pos"]),
        ("Pos.train.txt Neg.train.txt", "dev/neg.txt", ["Neg"]),
        ("pos/train.txt neg/train.txt", "neg/dev.txt pos/dev.txt", ["neg", "pos"]),
        ("spam.txt not_spam.txt", "not_spam_dev.txt spam_dev.txt", ["not_spam", "spam"]),
        ("pos.txt neg.txt", "x.txt y.txt", ["", ""]),
    ],
)
def test_held_out_files_take_labels_by_name_and_never_by_position(
    training, held_out, expected, tmp_path
):
    def files(names):
        for name in names.split():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(f"from {name}\n")
            yield tmp_path / name

    data = list(files(training))
    corpus = load_corpus(Sources(data, test=list(files(held_out))), LabelledConfig())
    assert corpus.splits["test"].columns["file"].tolist() == expected
    assert ("has no label" in str(corpus.report)) == ("" in expected)
    renamed = [data[0].rename(tmp_path / "c.txt"), data[1]]
    again = load_corpus(Sources(renamed), LabelledConfig(), corpus.vocabulary)
    assert again.digests["train"] == corpus.digests["train"]
    assert again.digests["labels"] != corpus.digests["labels"]
