"""`evaluate`: the scores of runs, and of sentences from anywhere, alone or side by side."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgan_tf.config import TextSettings
from textgan_tf.config.options import checked
from textgan_tf.console import say
from textgan_tf.data.io.files import Pipe
from textgan_tf.data.io.inputs import Given
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.errors import UserError
from textgan_tf.evaluation.findings import findings, language_model_curve
from textgan_tf.evaluation.judge import Judge, find_judge, require_independent
from textgan_tf.evaluation.protocol import FeatureSpace, Protocol, Row
from textgan_tf.evaluation.report.files import require_free
from textgan_tf.evaluation.report.summary import summary
from textgan_tf.evaluation.texts import Entry, Texts, refuse
from textgan_tf.inference.arguments import as_count, as_path, as_seed
from textgan_tf.inference.loading import load
from textgan_tf.runs.folder import CLASSIFIER

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

    Run = str | os.PathLike[str] | TextModel

_FOR_RUNS = ("seed", "split", "backend", "precision", "input", "target_column", "per_label")


def evaluate(
    run: "Run | list[Run] | None" = None,
    *,
    samples: Given = None,
    references: Given = None,
    train: Given = None,
    bleu: str = "sentence",
    encoder: "Run | None" = None,
    judge: str | bool | None = None,
    as_table: bool = False,
    **options: Any,
) -> Any:
    """Score a run, or `samples`, or a list of runs and files all alike.

    Args:
        run: A run folder, a loaded model or a file of samples; or a list of those.
        samples: Sentences from anywhere: a path, a list of paths or a list of strings.
        references: Real sentences, likewise. The first run's own test text, unless given.
        train: The text to look for copies in, likewise. Each run's own, unless given.
        bleu: "sentence" for the mean over sentences, or "corpus".
        encoder: The run whose features `kde` and `frechet` are measured in.
        judge: True, or the name of a pretrained model, for the judge's scores.
        as_table: Whether to return what `report.json` holds instead.
        **options: Any other flag of `evaluate.py`, with underscores. `out` writes a report.

    Returns:
        The scores by name, and their "signature". For a list, a list of those, each with a "name".
    """
    if (run is None) == (samples is None) or run == []:
        raise UserError("give either a run or samples")
    checked("bleu", bleu, str, ("sentence", "corpus"))
    is_list = isinstance(run, list | tuple)
    given: list[Any] = list(run) if is_list else [] if run is None else [run]  # type: ignore[arg-type]
    n, out = options.pop("n", None), options.pop("out", None)
    reading = _take(options, *TextSettings.names())
    has_runs = not all(map(_is_file, given))
    decoding = _take(options, *DecodingConfig.names() * has_runs)
    for_runs = _take(options, *_FOR_RUNS * has_runs)
    refuse(options, "a run folder" if has_runs else "--samples")
    n, seed = None if n is None else as_count("n", n, 1), as_seed(for_runs.get("seed", 0))
    if out is not None:
        require_free(out := as_path("out", out), "report")
    judging = find_judge(judge)
    entries = _entries(given, _take(for_runs, "backend", "precision"))
    entries = entries or [Entry("samples", samples=samples)]
    models = {entry.name: entry.model for entry in entries if entry.model is not None}
    for model in models.values():
        require_independent(judging, model.vocabulary)

    text = Texts(entries, references, train, reading, for_runs)
    real, count = text.references, text.count(n)
    extractor = next((m for m in models.values() if "encoder" in m.networks), None)
    extractor = extractor if encoder is None else _loaded(encoder)
    protocol = Protocol(
        text.tokenizer,
        real,
        count,
        bleu,
        seed,
        FeatureSpace(extractor, real.text) if extractor else None,
        Judge(judging, real.text, count) if judging else None,
        text.has_oracle,
        wants_errors=len(entries) > 1,
    )
    per_label, is_alone = for_runs.get("per_label"), len(entries) == 1
    if per_label is not None and not (is_alone and has_runs and text.models[0].vocabulary.labels):
        raise UserError("--per-label goes with one run, which has labels")
    per_label = None if per_label is None else as_count("per_label", per_label, 1)
    rows = {entry.name: _score(entry, text, protocol, decoding) for entry in entries}
    for name, model in models.items():
        if model.folder.has(CLASSIFIER):
            from textgan_tf.evaluation.usefulness import score_labels

            examples = text.recorded.split_if_there(model.record, "train") if is_alone else None
            score_labels(rows[name], model, protocol, examples, per_label, **decoding)
    baseline = protocol.score_references(text.training(entries[0]), *text.spare(bool(judging)))
    table = {name: [row] for name, row in rows.items()}
    curve = language_model_curve(table, models, protocol)
    found: dict[str, Any] = {}
    if out is not None or as_table:
        table |= {"real": [baseline]} if baseline.whole else {}
        found = findings(table, models, protocol, curve)
        verdicts = [row.notes["verdict"] for row in rows.values() if "verdict" in row.notes]
        found["summary"] = [*verdicts, *summary(found)]
    if out is not None:
        from textgan_tf.evaluation.report.document import write_report

        write_report(out, "report", found, table, models, protocol, "input" in for_runs)
    if as_table:
        return found
    beside = {f"real_{name}": value for name, value in baseline.whole.items()}
    results = {
        name: row.scores() | beside | row.notes | {"signature": row.signature}
        for name, row in rows.items()
    }
    if is_list:
        return [{"name": name} | scores for name, scores in results.items()]
    return results[entries[0].name]


def _score(entry: Entry, text: Texts, protocol: Protocol, decoding: dict[str, Any]) -> Row:
    if entry.model is not None:
        row = protocol.score_model(entry.model, text.training(entry), **decoding)
        row.whole |= entry.model.accuracy(protocol.references)
        return row
    lines = text.files[entry.name]
    samples = lines.take(lines.rows.lengths > 0)
    if blank := len(lines) - len(samples):
        say(f"left out {blank:,} blank lines of the samples")
    how = {"blank": blank} if blank else {}
    return protocol.score(samples.spread(protocol.count), text.training(entry), **how)


def _entries(given: list[Any], where: dict[str, Any]) -> list[Entry]:
    """Several are named by as little of their paths as tells them apart, and one by its model."""
    entries = [
        Entry("", samples=each) if _is_file(each) else Entry("", _loaded(each, **where))
        for each in given
    ]
    paths = [Path(e.samples) if e.model is None else e.model.folder.path for e in entries]
    options = ([path.resolve().name for path in paths], list(map(str, paths)))
    numbered = [f"{path} ({number})" for number, path in enumerate(paths, 1)]
    names = next((each for each in options if len(set(each)) == len(paths)), numbered)
    for entry, name in zip(entries, names, strict=True):
        entry.name = entry.model.name if entry.model and len(given) == 1 else name
        entry.name += " (yours)" * (entry.name == "real")  # that row is the references'
    return entries


def _is_file(given: Any) -> bool:
    is_path = isinstance(given, str | os.PathLike)
    return is_path and (Path(given).is_file() or Pipe.is_at(Path(given)))


def _loaded(run: Any, **where: Any) -> "TextModel":
    return run if hasattr(run, "networks") and hasattr(run, "record") else load(run, **where)


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}
