"""`evaluate`: the scores of a run, or of sentences from anywhere."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf.config import TextSettings, flag
from textgan_tf.console import say
from textgan_tf.data.batches import Dataset
from textgan_tf.data.corpus import examples_digest
from textgan_tf.data.io.read import Given, as_sources, read_sentences, read_text
from textgan_tf.data.sources import (
    Examples,
    Sources,
    labels_of_files,
    read_paired_examples,
    read_split,
    read_splits,
)
from textgan_tf.data.text import Text
from textgan_tf.data.tokenize import Tokenizer
from textgan_tf.decoding.rule import Rule
from textgan_tf.errors import UserError
from textgan_tf.evaluation.protocol import FeatureSpace, Protocol, Row
from textgan_tf.inference.loading import load

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

    Run = str | os.PathLike[str] | TextModel


def evaluate(
    run: "Run | None" = None,
    *,
    samples: Given = None,
    references: Given = None,
    bleu: str = "sentence",
    encoder: "Run | None" = None,
    **options: Any,
) -> dict[str, Any]:
    """Score `run`, a folder or a loaded model; or score `samples` against `references`.

    Sentences are a path, a list of paths or a list of strings. The options are the flags of
    `evaluate.py`.
    """
    if (run is None) == (samples is None):
        raise UserError("give either a run or samples")
    if bleu not in ("sentence", "corpus"):
        raise UserError(f"--bleu must be sentence or corpus, not {bleu!r}")
    reading = _take(options, *(field.name for field in dataclasses.fields(TextSettings)))
    if run is None:
        train = options.pop("train", None)
        _refuse(options, "--samples")
        return _score_files(samples, references, train, TextSettings(**reading), bleu, encoder)

    decoding = _take(options, *(field.name for field in dataclasses.fields(Rule)))
    n, seed, split = options.pop("n", None), options.pop("seed", 0), options.pop("split", "test")
    out, where = options.pop("out", None), _take(options, "backend", "precision")
    inputs = options.pop("input", None)
    column = options.pop("target_column", None) if inputs is not None else None
    _refuse(options, "a run folder")
    if (n is not None and n < 1) or split not in ("test", "valid"):
        raise UserError("-n must be at least 1, and --split must be test or valid")
    model = _loaded(run, **where)
    if (inputs is not None) != (references is not None and model.vocabulary.inputs is not None):
        raise UserError("--input and --references go together, for a run trained on pairs")
    if references is None:
        _refuse(reading, "a run folder without --references")
        settings, real = TextSettings(**model.config.part(TextSettings)), _recorded(model, split)
    else:
        own: dict[str, Any] = {"tokens": model.config.tokens, "keep_case": model.config.keep_case}
        settings = TextSettings(**own | reading)
        real = _given(references, inputs, settings, column)
    n = min(n or len(real), len(real)) if real.pairs else n or 10_000
    judge = model if encoder is None else _loaded(encoder)
    space = FeatureSpace(judge, real.text) if encoder or "encoder" in judge.networks else None
    protocol = Protocol(_tokenizer(settings), real.text, n, bleu, seed, space, real.pairs)
    row = protocol.score_model(model, **decoding)
    row.whole |= model.accuracy(Dataset.of(real, model.vocabulary))
    if out is not None:
        from textgan_tf.evaluation.report.document import write_report

        write_report(Path(out), "report", {model.name: [row]}, {model.name: model}, protocol)
    return _summary(row)


def _score_files(
    samples: Given, references: Given, train: Given, settings: TextSettings, bleu: str, encoder: Any
) -> dict[str, Any]:
    if references is None:
        raise UserError("--samples needs --references")
    real = read_sentences(references, settings)
    lines = Text.concatenate([read_text(source, settings)[0] for source in as_sources(samples)])
    text = lines.take(lines.rows.lengths > 0)
    if blank := len(lines) - len(text):
        say(f"left out {blank:,} blank lines of the samples")
    hashes = None if train is None else np.unique(read_sentences(train, settings).hashes)
    space = None if encoder is None else FeatureSpace(_loaded(encoder), real)
    protocol = Protocol(_tokenizer(settings), real, len(text), bleu, space=space)
    return _summary(protocol.score(text, hashes, **({"blank": blank} if blank else {})))


def _summary(row: Row) -> dict[str, Any]:
    return {**row.scores(), "signature": row.signature}


def _given(
    references: Given, inputs: Given, settings: TextSettings, column: str | None
) -> Examples:
    if inputs is None:
        return Examples.plain(read_sentences(references, settings))
    return read_paired_examples(as_sources(inputs), as_sources(references), settings, column, [])


def _recorded(model: "TextModel", split: str) -> Examples:
    """The run's own held-out text, if it is still where it was and as it was."""
    record = model.record
    try:
        if record.sources[split]:
            data = [Path(path or "") for path in record.sources["data"]]
            file_labels = labels_of_files(data, record.config)
            sources = Sources().or_recorded(record.sources, (split, f"target_{split}"))
            examples = read_split(sources, split, record.config, [], file_labels)
        else:
            examples = read_splits(Sources().or_recorded(record.sources), record.config, [])[split]
        problem = "" if examples_digest(examples) == record.digests[split] else "it has changed"
    except UserError as error:
        problem = str(error).partition(";")[0]
    if problem:
        raise UserError(f"cannot use this run's {split} text ({problem}); pass --references FILE")
    if record.digests[split] == record.digests["train"]:
        say("the corpus was too small to split, so the references are the training text")
    return examples


def _loaded(run: "Run", **where: Any) -> "TextModel":
    return load(run, **where) if isinstance(run, str | os.PathLike) else run


def _tokenizer(settings: TextSettings) -> Tokenizer:
    return Tokenizer.named(settings.tokens, settings.keep_case)


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _refuse(options: dict[str, Any], what: str) -> None:
    if options:
        raise UserError(f"{flag(min(options))} does not go with {what}")
