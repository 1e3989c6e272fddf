import pytest
from support import toy_pairs

import textgan_tf
from textgan_tf import UserError
from textgan_tf.config import registry
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources


def corpus_of(tmp_path, inputs, answers, **settings):
    paths = [tmp_path / "in.txt", tmp_path / "out.txt"]
    for path, text in zip(paths, (inputs, answers), strict=True):
        path.write_bytes(text.encode())
    config = registry.find("seq2seq").configure("tiny", **settings)
    return load_corpus(Sources(paths[:1], target_data=paths[1:]), config)


def pairs_in(corpus):
    (batch,) = corpus.train.chunks(10**6)
    inputs = corpus.vocabulary.inputs.decode(batch["inputs"])
    return list(zip(inputs, corpus.vocabulary.decode(batch["tokens"]), strict=True))


@pytest.mark.parametrize(
    ("inputs", "answers"),
    [
        ("a\nb\n", "x\ny"),
        ("\ufeffa\r\nb\r\n\r\n\r\n", "x\ny\n"),
        ("a\n\nb\n", "x\n \ny\n"),
        ("a\nunanswered\nb\n", "x\n\ny\n"),
        ("a\nc c c c\nb\n", "x\nz\ny\n"),
        ("a\nc\nb\n", "x\nz z z z\ny\n"),
    ],
)
def test_pairs_stay_together(tmp_path, inputs, answers):
    assert pairs_in(corpus_of(tmp_path, inputs, answers, max_length=3)) == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize(
    ("inputs", "answers", "message"),
    [
        ("a\nb\nc\n", "x\ny\n", r"in.txt has 3 lines and .*out.txt has 2"),
        ("a\nb\nc\n", "x\ny\n\n", "equal length"),
        ("a\n\nb\nc\n", "x\ny\n\nz\n", "first at line 2"),
        ("a\n", "\n", "is empty"),
    ],
)
def test_files_that_do_not_match_are_refused(tmp_path, inputs, answers, message):
    with pytest.raises(UserError, match=message):
        corpus_of(tmp_path, inputs, answers)


def test_two_columns_of_a_table(tmp_path):
    table = tmp_path / "chat.csv"
    table.write_text("Chat log\nReply;Prompt\nx;a\n;b\nz;\n\ny;c\nw;\n")
    config = registry.find("seq2seq").configure("tiny", column="prompt", target_column="reply")
    assert pairs_in(load_corpus(Sources([table]), config)) == [("a", "x"), ("c", "y")]


def test_files_are_paired_by_their_names(tmp_path):
    for name in ("news.en", "chat.en", "news.de", "chat.de"):
        (tmp_path / name).write_text(name.replace(".", " "))
    inputs, targets = (
        [tmp_path / name for name in side.split()]
        for side in ("news.en chat.en", "chat.de news.de")
    )
    corpus = load_corpus(Sources(inputs, target_data=targets), registry.find("seq2seq").configure())
    assert pairs_in(corpus) == [("news en", "news de"), ("chat en", "chat de")]


def test_an_input_is_never_on_both_sides_of_the_split(tmp_path):
    inputs = toy_pairs(1000)[0] * 2
    answers = [f"answer {number}" for number in range(2000)]
    splits = corpus_of(tmp_path, "\n".join(inputs), "\n".join(answers)).splits
    train, valid, test = (set(examples.keys.tolist()) for examples in splits.values())
    assert valid and test and not train & (valid | test)
    numbers = [int(line.split()[1]) for line in splits["test"].text.lines()]
    held_out = splits["test"].inputs.lines()
    assert held_out == [inputs[number] for number in numbers]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("seq2seq", {}, "needs pairs"),
        ("seq2seq", {"target_column": "reply"}, "two columns of a table"),
        ("lm", {"target_data": ["x"]}, "does not read pairs"),
        ("seq2seq", {"target_data": ["x"], "valid": ["b"]}, "--valid needs --target-valid"),
        ("seq2seq", {"target_data": ["x"], "target_test": ["b"]}, "--target-test needs --test"),
        ("seq2seq", {"target_data": ["x"], "split_sentences": True}, "would part the pairs"),
    ],
)
def test_mistakes_write_nothing(name, given, message, tmp_path):
    with pytest.raises(UserError, match=message):
        textgan_tf.train(name, ["a"], preset="tiny", out=tmp_path / "run", **given)
    assert not (tmp_path / "run").exists()


def test_a_missing_column_names_its_own_flag(tmp_path):
    (tmp_path / "chat.csv").write_text("text,reply\na,x\n")
    with pytest.raises(UserError, match="'text', 'reply'. Choose one with --target-column"):
        textgan_tf.train(
            "seq2seq", tmp_path / "chat.csv", target_column="answer", out=tmp_path / "run"
        )
