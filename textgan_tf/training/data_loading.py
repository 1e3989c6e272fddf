"""A run's text: read, and checked against what its recipe needs and what it was begun with."""

from typing import Any

from textgan_tf import backend
from textgan_tf.config import Config
from textgan_tf.config.recipe import Recipe
from textgan_tf.data.corpus import Corpus, load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.runs.record import Record


def read_corpus(
    recipe: Recipe[Any],
    sources: Sources,
    config: Config,
    vocabulary: Vocabulary | None,
    extend: bool = False,
) -> Corpus:
    """See `load_corpus`."""
    takes_pairs = recipe.needs == "pairs" or bool(vocabulary and vocabulary.inputs)
    if extend and vocabulary and bool(vocabulary.inputs) != (recipe.needs == "pairs"):
        raise UserError("only a seq2seq can go on training a seq2seq; change --model or --base")
    if takes_pairs and not (sources.data and sources.are_pairs(config)):
        raise UserError(f"{recipe.name} needs pairs: --data with --target-data or --target-column")
    if sources.are_pairs(config) and not takes_pairs:
        raise UserError(f"{recipe.name} does not read pairs; use --model seq2seq")
    if config.tokens == "wordpiece":
        backend.start(config.backend)  # keras-nlp imports Keras
    corpus = load_corpus(sources, config, vocabulary, extend)
    if recipe.needs == "labels" and not (corpus.train.labels >= 0).any():
        raise UserError(f"{recipe.name} needs labels: --label-column, or several --data files")
    return corpus


def require_same_text(record: Record, corpus: Corpus, sources: Sources) -> None:
    for split, flag_name in (
        ("train", "data"),
        ("valid", "valid"),
        ("test", "test"),
        ("labels", "data"),
        ("tokens", "data"),  # not in format 1
    ):
        if corpus.digests[split] != record.digests.get(split, corpus.digests[split]):
            paths = sources.to_json()[flag_name] + sources.to_json()[f"target_{flag_name}"]
            files = ", ".join(filter(None, paths)) or "the given sentences"
            what = "labels have" if split == "labels" else f"--{flag_name} text has"
            raise UserError(f"cannot resume: the {what} changed ({files})")
