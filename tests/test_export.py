import json
import sys

import numpy as np
import pytest
import tensorflow as tf
from support import MOODS, ROOT, run_process, share_with, toy_pairs, toy_sentences

import textgan_tf
from textgan_tf.backend import saved_model
from textgan_tf.cli.main import run
from textgan_tf.data.builtin import state_of_the_union
from textgan_tf.data.hub import fetch_generator
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers import TOKENIZERS, Format1Words
from textgan_tf.data.tokenizers.portable import reading_rules, writing_rules
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.data.vocabulary import Vocabulary

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["textgan_tf"] = sys.modules["tensorflow_text"] = None
import tensorflow as tf
model, (codes, sentences) = tf.saved_model.load(sys.argv[1]), json.loads(sys.argv[2])
results = [model.decode(codes), model.rewrite(sentences), model.generate(200, 1)]
results += [model.generate(*map(tf.constant, pair)) for pair in [(200, 1), (3, 2), (0, 0)]]
print(json.dumps([[line.decode() for line in lines.numpy()] for lines in results]))
"""  # fmt: skip


def strings(tensor):
    return [line.decode() for line in tensor.numpy()]


def test_an_export_runs_without_this_package(trained, tmp_path):
    model, sentences = trained("textgan_mmd"), ["", "A ZEBRA, red.", *toy_sentences(20, seed=3)]
    assert run("generate", [str(model.folder.path), "--export", str(tmp_path / "export")]) == 0
    codes = model.sample_codes(50)
    given = json.dumps([codes.tolist(), sentences])
    done = run_process([sys.executable, "-c", WITHOUT_THE_PACKAGE, tmp_path / "export", given])
    assert done.returncode == 0, done.stderr
    decoded, rewritten, generated, again, other, none = json.loads(done.stdout)
    assert decoded == model.decode(codes) and rewritten == model.rewrite(sentences)
    assert generated == again and len(generated) == 200 and other != generated[:3] and none == []
    assert textgan_tf.evaluate(samples=generated, references=toy_sentences(3000))["bleu4"] > 0.9


def test_labels_are_string_arguments(trained, tmp_path):
    model, sentences = trained("controlled_vae"), ["my soup was good.", "the tea is grim again."]
    model.export(tmp_path)
    export = tf.saved_model.load(tmp_path)
    generated = strings(export.generate(200, 0, ["Sad", "tense=past"]))
    assert share_with(MOODS["sad"], generated) > 0.9 and share_with([" was "], generated) > 0.9
    assert strings(export.rewrite(sentences, "sad")) == model.rewrite(sentences, label="sad")
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be one of mood=glad"):
        export.generate(1, 0, "happy")


def test_a_sampling_model_samples_and_a_seq2seq_answers(trained, tmp_path):
    trained("lm").export(tmp_path)
    assert len(set(strings(tf.saved_model.load(tmp_path).generate(100, 0)))) > 90
    model, inputs = textgan_tf.load(ROOT / "tests/fixtures/format1_pairs"), toy_pairs(20)[0]
    model.export(tmp_path)  # an earlier export may be replaced
    assert strings(tf.saved_model.load(tmp_path).rewrite(inputs)) == model.rewrite(inputs)


@pytest.mark.parametrize("kind", [*TOKENIZERS, "keep case", "lowercase"])
def test_the_exported_tokenizer_reads_and_writes_as_the_real_one(kind, tiny_model):
    lines = state_of_the_union()[::20]
    text = Text.from_lines(lines[:1000])
    if kind == "format1":
        tokenizer = Format1Words(ScoreTokenizer()(text).words, lowercase=True)
    elif kind == "byte pair":
        tokenizer = TOKENIZERS[kind].of(fetch_generator(str(tiny_model("gpt2"))), text, 1500)[0]
    else:
        options = {"keep_case": kind == "keep case", "lowercase": kind == "lowercase"}
        tokenizer = TOKENIZERS.get(kind, TOKENIZERS["word"]).learn(text, 1500, **options)[0]
    lines = [*lines[900:], '("AT&T’s" 24/7)', "we must cut taxes.", "  Ünï   cödé 👩\u200d👧 "]
    vocabulary, reading = Vocabulary(tokenizer, 200), reading_rules(tokenizer)
    graphs = saved_model.Graphs([], 1, "…", writing_rules(tokenizer), reading, *[None] * 6)
    table = saved_model.piece_table(reading)
    expected = vocabulary.prompts(lines)
    tokens = saved_model.to_tokens(tf.constant(lines), graphs, table, 201).numpy()
    if kind == "byte pair":  # which it may cut otherwise
        assert np.mean(np.equal(vocabulary.decode(tokens), vocabulary.decode(expected))) > 0.8
    else:
        assert np.mean((tokens == expected).all(axis=1)) > 0.99
    written = strings(saved_model.to_strings(tf.constant(expected), graphs))
    assert np.mean(np.equal(written, vocabulary.decode(expected))) > (
        0.95 if kind == "format1" else 0.9999
    )
