"""`evaluate`: the scores of a run, or of sentences from anywhere."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf.config import TextSettings, flag
from textgan_tf.config.options import checked
from textgan_tf.console import say
from textgan_tf.data.examples import Examples, read_text
from textgan_tf.data.io.inputs import Given, as_sources
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.pairs import read_pairs
from textgan_tf.data.sources import Sources
from textgan_tf.data.splits import read_split, read_splits
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer, is_unspaced
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.errors import UserError
from textgan_tf.evaluation.protocol import FeatureSpace, Protocol, Row
from textgan_tf.evaluation.report.files import require_free
from textgan_tf.inference.arguments import as_count, as_path, as_seed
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
    """Score a run, or score `samples` against `references`.

    Args:
        run: A run folder, or a loaded model.
        samples: Sentences from anywhere: a path, a list of paths or a list of strings.
        references: Real sentences, likewise. A run's own test text, unless given.
        bleu: "sentence" for the mean over sentences, or "corpus".
        encoder: The run whose features `kde` and `frechet` are measured in.
        **options: Any other flag of `evaluate.py`, with underscores. `out` writes a report.

    Returns:
        The scores by name, and their "signature".
    """
    if (run is None) == (samples is None):
        raise UserError("give either a run or samples")
    checked("bleu", bleu, str, ("sentence", "corpus"))
    reading = _take(options, *TextSettings.names())
    if run is None:
        train = options.pop("train", None)
        _refuse(options, "--samples")
        return _summary(_score_files(samples, references, train, reading, bleu, encoder))

    decoding = _take(options, *DecodingConfig.names())
    n, seed = options.pop("n", None), as_seed(options.pop("seed", 0))
    n = None if n is None else as_count("n", n, 1)
    split = checked("split", options.pop("split", "test"), str, ("test", "valid"))
    out, where = options.pop("out", None), _take(options, "backend", "precision")
    inputs = options.pop("input", None)
    column = options.pop("target_column", None) if inputs is not None else None
    _refuse(options, "a run folder")
    model = _loaded(run, **where)
    if out is not None:
        require_free(out := as_path("out", out), "report")
    if (inputs is not None) != (references is not None and model.vocabulary.inputs is not None):
        raise UserError("--input and --references go together, for a run trained on pairs")
    settings: TextSettings = model.config
    if references is None:
        _refuse(reading, "a run folder without --references")
        real = _recorded(model, split)
    else:
        own: dict[str, Any] = {"tokens": settings.tokens, "keep_case": settings.keep_case}
        settings = TextSettings(**own | reading)
        real = _given(references, inputs, SourceReader(settings), column)
    n = min(n or len(real), len(real)) if real.inputs else n or 10_000
    extractor = model if encoder is None else _loaded(encoder)
    space = FeatureSpace(extractor, real.text) if encoder or "encoder" in model.networks else None
    protocol = Protocol(_tokenizer(settings), real, n, bleu, seed, space)
    row = protocol.score_model(model, **decoding)
    row.whole |= model.accuracy(real)
    if out is not None:
        from textgan_tf.evaluation.report.document import write_report

        name, shows_inputs = model.name, inputs is not None
        write_report(out, "report", {name: [row]}, {name: model}, protocol, shows_inputs)
    return _summary(row)


def _score_files(
    samples: Given,
    references: Given,
    train: Given,
    reading: dict[str, Any],
    bleu: str,
    encoder: Any,
) -> Row:
    if references is None:
        raise UserError("--samples needs --references")
    reader = SourceReader(settings := TextSettings(**reading))
    real, lines = read_text(references, reader, "references"), read_text(samples, reader, "samples")
    training = None if train is None else read_text(train, reader, "train")
    reader.finish()
    if settings.tokens == "word" and is_unspaced(real):
        say("the references have no spaces between their words, so characters are scored")
        settings = replace(settings, tokens="char")
    text, tokenizer = lines.take(lines.rows.lengths > 0), _tokenizer(settings)
    if blank := len(lines) - len(text):
        say(f"left out {blank:,} blank lines of the samples")
    hashes = None if training is None else np.unique(tokenizer(training).hashes)
    examples = Examples.of(real, settings)
    space = None if encoder is None else FeatureSpace(_loaded(encoder), examples.text)
    protocol = Protocol(tokenizer, examples, len(text), bleu, space=space)
    return protocol.score(text, hashes, **({"blank": blank} if blank else {}))


def _summary(row: Row) -> dict[str, Any]:
    return {**row.scores(), "signature": row.signature}


def _given(references: Given, inputs: Given, reader: SourceReader, column: str | None) -> Examples:
    if inputs is None:
        examples = Examples.of(read_text(references, reader, "references"), reader.settings)
    else:
        sides = as_sources(inputs, "input"), as_sources(references, "references")
        examples = read_pairs(*sides, reader, column)
    reader.finish()
    return examples


def _recorded(model: "TextModel", split: str) -> Examples:
    """The run's own held-out text, if it is still where it was and as it was."""
    record, reader = model.record, SourceReader(model.config)
    try:
        if record.sources[split]:
            named = Sources(
                [Path(path or "") for path in record.sources["data"]]
            )  # for file labels
            sources = named.or_recorded(record.sources, (split, f"target_{split}"))
            examples = read_split(sources, split, record.config, reader)
        else:
            examples = read_splits(Sources().or_recorded(record.sources), record.config, reader)[
                split
            ]
        problem = "" if examples.digest == record.digests[split] else "it has changed"
    except UserError as error:
        problem = str(error).partition(";")[0]
    if problem:
        raise UserError(f"cannot use this run's {split} text ({problem}); pass --references FILE")
    if record.digests[split] == record.digests["train"]:
        say("the corpus was too small to split, so the references are the training text")
    return examples


def _loaded(run: Any, **where: Any) -> "TextModel":
    return run if hasattr(run, "networks") and hasattr(run, "record") else load(run, **where)


def _tokenizer(settings: TextSettings) -> ScoreTokenizer:
    return ScoreTokenizer.named(settings.tokens, settings.keep_case)


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _refuse(options: dict[str, Any], what: str) -> None:
    if options:
        raise UserError(f"{flag(min(options))} does not go with {what}")
