import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toy_sentences

from textgan_tf.config import Config
from textgan_tf.data import SPECIALS
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.data.tokenize import Tokenizer

visible = st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"]))
english = st.lists(st.sampled_from([*"ans t'.,-\"()$1", "n't", "'s", "u.s.", "..."])).map("".join)
SENTENCES = [
    "He said, \"it's $3.50 (or 1,000 yen)\"; we don't mind.",
    "नमस्ते दुनिया।",
    "Ünïcödé 👩\u200d👩\u200d👧 and 🇯🇵!",
    "The U.S. well-being—at 9:30?",
]


@pytest.mark.parametrize("kind", ["word", "space", "char"])
@given(visible | english)
def test_no_character_is_lost_and_joined_tokens_split_the_same(kind, line):
    tokenizer, line = Tokenizer(kind, keep_case=True), line.replace("’", "'")
    tokens = tokenizer.split(line)
    assert "".join("".join(tokens).split()) == "".join(unicodedata.normalize("NFC", line).split())
    assert tokenizer.split(tokenizer.join(tokens)) == tokens


@pytest.mark.parametrize("kind", ["word", "space", "char"])
@pytest.mark.parametrize("sentence", SENTENCES)
def test_ordinary_text_comes_back_as_it_was(kind, sentence):
    tokenizer = Tokenizer(kind, keep_case=True)
    assert tokenizer.join(tokenizer.split(sentence)) == sentence


def test_lower_casing_and_clitics():
    assert Tokenizer().split("ÉCOLE ΟΔΟΣ Isn’t Bob's o'clock") == [
        "école", "οδος", "is", "n't", "bob", "'s", "o'clock",
    ]  # fmt: skip
    assert Tokenizer().split("was n't") == Tokenizer().split("wasn't")


@pytest.mark.parametrize("tokens", ["word", "space", "char", "wordpiece"])
def test_text_that_looks_special_stays_text(tokens):
    lines = ["<unk> [UNK] <pad> </s> <eos> ##ing special 2"] * 3
    vocabulary = load_corpus(Sources([lines]), Config(tokens=tokens, max_length=99)).vocabulary
    batch = vocabulary.batch(lines[:1])
    assert (batch[0, :-1] >= SPECIALS).all()
    assert vocabulary.decode(batch)[0].replace(" ", "") == lines[0].lower().replace(" ", "")


def test_wordpieces_spell_unseen_words():
    config = Config(tokens="wordpiece", vocab_size=120)
    vocabulary = load_corpus(Sources([toy_sentences(300)]), config).vocabulary
    batch = vocabulary.batch(["the cats."])
    assert "cats" not in vocabulary.words and np.count_nonzero(batch) > 4
    assert vocabulary.decode(batch) == ["the cats."]
