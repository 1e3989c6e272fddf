"""Subwords, learned by tensorflow-text and cut by keras-nlp."""

import importlib
import importlib.util
from collections.abc import Sequence
from types import ModuleType

import numpy as np

from textgan_tf import backend
from textgan_tf.data import SPECIALS, UNKNOWN
from textgan_tf.data.text import Ragged
from textgan_tf.errors import UserError

CONTINUES = "##"  # no word token starts so, since "#" is a token of its own


def _library(name: str) -> ModuleType:
    if not importlib.util.find_spec("tensorflow_text"):
        raise UserError("--tokens wordpiece needs tensorflow-text, which is not installed")
    backend.start()
    with backend.native_stderr_muted():
        return importlib.import_module(name)


def learn(counts: Sequence[tuple[str, int]], size: int) -> list[str]:
    learner = _library("tensorflow_text.tools.wordpiece_vocab.wordpiece_tokenizer_learner_lib")
    pieces = learner.learn(
        counts, size, [], lower_thresh=2, upper_thresh=counts[0][1] + 2, max_unique_chars=size // 4
    )
    return list(dict.fromkeys(pieces))


def cut(words: Sequence[str], pieces: Sequence[str]) -> Ragged:
    """The piece ids of each word."""
    if not words:
        return Ragged(np.zeros(0, np.int32), np.zeros(0, np.int32))
    specials = [f"special {number}" for number in range(SPECIALS)]  # no token holds a space
    tokenizer = _library("keras_nlp").tokenizers.WordPieceTokenizer(
        [*specials, *pieces], split=False, oov_token=specials[UNKNOWN]
    )
    rows = [np.ravel(row) for row in tokenizer([[word] for word in words])]
    return Ragged(np.concatenate(rows).astype(np.int32), np.array([len(r) for r in rows], np.int32))


def merge(pieces: Sequence[str]) -> list[str]:
    return " ".join(["", *pieces]).replace(" " + CONTINUES, "").split()
