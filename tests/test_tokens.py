import json
import math
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toy_sentences

from textgan_tf import Vocabulary
from textgan_tf.config import Config
from textgan_tf.data import END, SPECIALS, UNKNOWN
from textgan_tf.data.builtin import state_of_the_union
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers import TOKENIZERS, Format1Words, tokenizer_from_json
from textgan_tf.data.tokenizers.base import commonest
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer

visible = st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"]))
parts = [*"aAiIıİßẞσΣς t'’.,-\"()$1_#", "n't", "'s", "U.S.", "...", "The", "THE", "the", "ǅ"]
wordy = st.lists(st.sampled_from(parts)).map("".join)
LINES = [
    "@bo_92 #tuesday https://example.org/a",
    "The workers' pay: 24/7, €20, AT&T, 5'6\" wide",
    "„Hallo“ und »Hallo« und Oui ! צה״ל",
    "İyi IŞIK iyi ışık",
    "Well, I waited . . . and left, sadly.",
    'He said, "it\'s $3.50 (or 1,000 yen)"; we DON’T mind.',
    "नमस्ते दुनिया।",
    "Ünïcödé 👩\u200d👩\u200d👧 and 🇯🇵!",
    "the U.S. well-being—at 9:30? iPhone, IPHONE, iphone, McDonald's",
    "<unk> [UNK] <pad> </s> ##ing special 2",
]


def learned(lines, kind="word", size=10_000, **options):
    return TOKENIZERS[kind].learn(Text.from_lines(lines), size, **options)[0]


def ids_of(tokenizer, lines):
    rows = tokenizer.encode(Text.from_lines(lines))
    return rows.padded(np.arange(len(rows)), rows.lengths.max() + 1)


def there_and_back(tokenizer, lines):
    return tokenizer.decode(ids_of(tokenizer, lines))


@pytest.mark.parametrize("keep_case", [False, True])
@pytest.mark.parametrize("kind", ["word", "space", "char"])
@given(st.lists(visible | wordy, max_size=6))
def test_any_line_comes_back_up_to_nfc_and_runs_of_spaces(kind, keep_case, lines):
    lines = ["One line.", *lines]
    expected = [" ".join(unicodedata.normalize("NFC", line).split()) for line in lines]
    assert there_and_back(learned(lines, kind, keep_case=keep_case), lines) == expected


@pytest.mark.parametrize("kind", ["word", "space", "char", "wordpiece"])
def test_awkward_lines_come_back_also_from_a_saved_tokenizer(kind):
    tokenizer = learned(LINES * 2, kind, 600)
    tokenizer = tokenizer_from_json(json.loads(json.dumps(tokenizer.to_json())))
    assert there_and_back(tokenizer, LINES) == LINES
    assert not np.any(ids_of(tokenizer, LINES) == UNKNOWN)


@pytest.mark.parametrize(
    ("lines", "spellings"),
    [
        (["The end of the THE.", "We saw the sun."], ["the", "The", "THE"]),
        (["İyi IŞIK", "Çok iyi ışık"], ["iyi", "İyi"]),
        (["İyi IŞIK", "Çok iyi ışık"], ["ışık", "IŞIK"]),
    ],
)
def test_a_word_has_one_id_in_any_case(lines, spellings):
    ids = ids_of(learned(lines), [*spellings, *(f"? ? x {word}" for word in spellings)])
    assert len({*ids[: len(spellings), 0], *ids[len(spellings) :, 3]} - {UNKNOWN}) == 1
    assert len(set(ids_of(learned(lines, keep_case=True), spellings[:2])[:, 0])) == 2


def test_a_capital_that_the_text_always_has_costs_no_token():
    tokenizer = learned(["We love Paris.", "They said we love it."])
    assert (ids_of(tokenizer, ["We love Paris."]) >= SPECIALS).sum() == 4
    assert there_and_back(tokenizer, ["Love it. Paris said they love"])[0].startswith("Love it.")
    assert there_and_back(learned(["We love Paris."], lowercase=True), ["We love Paris."]) == [
        "we love paris."
    ]


def test_a_contraction_is_one_token_and_a_rare_possessive_is_two():
    lines = ["they've won't can't Bo's x"] * 3 + ["Al's Al Al Al Al y"]
    tokenizer = learned(lines, size=3)
    assert {"they've", "won't", "can't"} <= set(tokenizer.words)
    assert not {"n't", "'ve", "wo", "Al's"} & {word.strip("\b") for word in tokenizer.words}
    assert there_and_back(tokenizer, ["x Al's"]) == ["x Al's"]


def test_keeping_case_and_spacing_costs_no_coverage():
    text = Text.from_lines(state_of_the_union())
    plain = ScoreTokenizer()(text)
    counts = dict(zip(plain.words, plain.counts().tolist(), strict=True))
    unknown_before = sum(counts[word] for word in commonest(counts)[5000:])
    ours = TOKENIZERS["word"].learn(text, 5000)[0]
    assert np.sum(ours.encode(text).ids == UNKNOWN) <= unknown_before
    assert len(ours.words) < 5150


@pytest.mark.parametrize(
    ("kind", "prefix", "rest", "expected"),
    [
        ("word", "the  ZEBRA", "x said, hi", "the ZEBRA said, hi"),
        ("word", "He said", "x, hi", "He said, hi"),
        ("word", 'He said, "', 'x hi"', 'He said, "hi"'),
        ("char", "ann ", "xfox", "ann fox"),
        ("char", "ann", "xika", "annika"),
    ],
)
def test_a_prefix_stays_as_typed(kind, prefix, rest, expected):
    tokenizer = learned(['He said, "hi" x, hi', "Annika fox ann"], kind)
    given = tokenizer.encode_prefix(prefix)
    ids = np.concatenate([given, ids_of(tokenizer, ["He " * (kind == "word") + rest])[0]])
    ids = np.delete(ids, np.arange(1 + (kind == "word")) + len(given))
    assert tokenizer.decode(ids[None], prefix) == [expected]
    assert kind == "word" or (given[-1] == tokenizer.ids[" "]) == prefix.endswith(" ")


def test_a_prompt_without_capitals_is_read_as_the_text_would_have_it():
    tokenizer = learned(["We love Paris."] * 99 + ["we love paris."])
    usual, hasty = (Text.from_lines([line]) for line in ("We love Paris.", "we love paris."))
    assert tokenizer.encode_prompt(hasty).ids.tolist() == tokenizer.encode(usual).ids.tolist()
    assert len(tokenizer.encode(hasty).ids) == 6


def test_a_sentence_without_an_end_is_marked_as_cut():
    vocabulary = Vocabulary.learn(["a b"])
    a = vocabulary.batch("a")[0, 0]
    assert vocabulary.decode([[a, a, END], [a, a, a]]) == ["a a", "a a…"]


def test_an_unknown_word_costs_its_spelling():
    counts, nats = learned(["ab b"]).unknown_words(Text.from_lines(["ab b", "ba zz ab"]))
    # Add-one counts of "ab b ": a 2, b 3, the space 3, any other 1; 9 in all.
    expected = -math.log(3 * 2 * 3 / 9**3) - math.log(1 * 1 * 3 / 9**3)
    assert counts.tolist() == [0, 2] and nats.tolist() == pytest.approx([0, expected])


def test_scores_count_lower_case_words_and_clitics():
    def tokens(line):
        return ScoreTokenizer()(Text.from_lines([line])).sentences()[0]

    assert tokens("ÉCOLE ΟΔΟΣ Isn’t Bob's o'clock, U.S.") == [
        "école", "οδος", "is", "n't", "bob", "'s", "o'clock", ",", "u.s.",
    ]  # fmt: skip
    assert tokens("was n't") == tokens("wasn't")


def test_format_1_tokens_are_joined_as_they_were():
    line = 'he said, "it\'s $3.50 (or so)"; no.'
    words = ScoreTokenizer()(Text.from_lines([line])).words
    assert there_and_back(Format1Words(words, lowercase=True), [line.upper()]) == [line]


def test_wordpieces_spell_unseen_words():
    config = Config(tokens="wordpiece", vocab_size=120)
    vocabulary = load_corpus(Sources([toy_sentences(300)]), config).vocabulary
    batch = vocabulary.batch(["the cats."])
    assert "cats" not in vocabulary.tokenizer.words and np.count_nonzero(batch) > 4
    assert vocabulary.decode(batch) == ["the cats."]
