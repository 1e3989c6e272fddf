"""The paper's Table 1: trains the rows that are missing, then scores them all alike."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import Config, flag, registry
from textgan_tf.console import say
from textgan_tf.data.corpus import Corpus, load_corpus
from textgan_tf.data.io.inputs import as_sources
from textgan_tf.data.sources import Sources, is_oracle
from textgan_tf.data.text import Text, Tokens, is_among
from textgan_tf.errors import UserError
from textgan_tf.evaluation.claims import Claims
from textgan_tf.evaluation.findings import findings, language_model_curve
from textgan_tf.evaluation.judge import Judge, find_judge
from textgan_tf.evaluation.protocol import FeatureSpace, Protocol, Row
from textgan_tf.evaluation.report.document import write_report
from textgan_tf.evaluation.report.files import require_free
from textgan_tf.evaluation.report.summary import summary
from textgan_tf.inference.arguments import as_count, as_path, as_seed
from textgan_tf.inference.loading import load
from textgan_tf.metrics.copies import is_near_copy
from textgan_tf.runs.folder import RECORD, WEIGHTS, RunFolder
from textgan_tf.training.session import train

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

MODELS = ("ae", "vae", "seqgan", "textgan_mm", "textgan_cm", "textgan_mmd", "textgan_mmd_l", "lm")
SAMPLES = 3200  # ten rounds of 320
_METHODS = {
    "tuned": "The models use our tuned method. For their authors' algorithms, pass --method paper.",
    "paper": "The models use their authors' algorithms (--method paper). Below the large preset,"
    " the adversarial stages depart from them to learn in fewer steps; see docs/method.md.",
}


def table1(
    out: str | os.PathLike[str] = "runs/table1",
    preset: str = "quick",
    seeds: int = 1,
    seed: int = 0,
    *,
    models: Sequence[str] | None = None,
    judge: str | bool | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train the paper's models on the same text, and score them all alike.

    Args:
        out: Where the runs and the report go. Runs that are already there are not trained again.
        preset: As for `train`.
        seeds: How many times each model is trained.
        seed: The first of their seeds.
        models: The rows; the paper's and `lm` unless given. `ae` is trained anyway, for KDE.
        judge: As for `evaluate`.
        **settings: The data, `method` and any other flag of `train.py`, with underscores.

    Returns:
        What `table1.json` holds.
    """
    out, seeds, seed = as_path("out", out), as_count("seeds", seeds, 1), as_seed(seed)
    require_free(out, "table1")
    # As sources, so that a pipe is read only once. A list of sentences stands for itself.
    given = {name: as_sources(settings.pop(name, None), name) for name in ("data", "valid", "test")}
    data = {k: v[0] if v and isinstance(v[0], list) else v or None for k, v in given.items()}
    method = settings.get("method", "paper" if preset == "paper" else "tuned")
    names = _row_names(models, method)
    recipes = [registry.find(name) for name in dict.fromkeys(["ae", *names])]
    for name in settings:
        if name == "label_column" or not any(name in recipe.config.names() for recipe in recipes):
            raise UserError(f"{flag(name)} does not go with --table1")
    # No row is told which file a sentence is from, since not all of them could use it.
    settings = {"backend": backend.default()} | settings | {"file_labels": False, "seed": seed}
    configs = {
        recipe.name: recipe.configure(
            preset, **{k: v for k, v in settings.items() if k in recipe.config.names()}
        )
        for recipe in recipes
    }
    judging = find_judge(judge)
    backend.start(settings["backend"])
    corpus = load_corpus(Sources.taken_from(dict(data)), configs["ae"])

    references = corpus.splits["test"]
    judge_of_rows = Judge(judging, references.text, SAMPLES) if judging else None

    def trained(name: str, number: int) -> "TextModel":
        config = dataclasses.replace(configs[name], seed=number)
        return _trained(name, preset, config, out, data, corpus)

    ae = trained("ae", seed)  # its encoder serves every row
    space, has_oracle = FeatureSpace(ae, references.text), is_oracle(given["data"])
    protocol = Protocol(
        ae.score_tokenizer,
        references,
        SAMPLES,
        "corpus",
        seed,
        space,
        judge_of_rows,
        has_oracle,
        wants_errors=True,
        keeps_unfinished=True,  # drawing them again would hide a model's loops
    )
    training = protocol.tokenizer(corpus.splits["train"].text)
    rows: dict[str, list[Row]] = {name: [] for name in names}
    first: dict[str, TextModel] = {}
    for number in range(seed, seed + seeds):
        for name in names:
            model = ae if (name, number) == ("ae", seed) else trained(name, number)
            say(f"scoring {name}, seed {number}")
            rows[name].append(protocol.score_model(model, training))
            first.setdefault(name, model)
    rows["real"] = [_real_row(corpus, protocol, training)]

    result = findings(rows, first, protocol, language_model_curve(rows, first, protocol))
    result["method"] = method
    result["protocol"] = f"The {method} method, at the {preset} preset. {result['protocol']}"
    sentences = {name: each[0].sentences for name, each in rows.items()}
    claims = Claims(result, first, sentences, protocol, corpus.splits["train"])
    result["claims"] = [claim._asdict() for claim in claims]
    result["summary"] = [_METHODS[method], *summary(result)]
    write_report(out, "table1", result, rows, first, protocol)
    return result


def _row_names(models: Sequence[str] | None, method: str) -> list[str]:
    if models is None:  # one of the paper's claims needs the standard GAN
        return [*MODELS[:-1], *["gan"] * (method == "paper"), MODELS[-1]]
    names = list(dict.fromkeys([models] if isinstance(models, str) else models))
    if needy := [name for name in names if registry.find(name).needs]:
        raise UserError(f"{needy[0]} needs more than sentences, so it cannot join --table1")
    if not names:
        raise UserError("--models needs at least one name")
    return names


def _trained(
    name: str, preset: str, config: Config, out: Path, data: dict[str, Any], corpus: Corpus
) -> "TextModel":
    folder = RunFolder(out / f"seed{config.seed}" / name, writable=False)
    settings = dataclasses.asdict(config) | data
    settings.update(preset=preset, share=out / "shared")
    if not folder.has(RECORD):
        return train(name, out=folder.path, **settings)
    record = folder.read_record()
    before, now = record.config.part(type(config)), config.part(type(config))
    changed = [flag(key) for key in now if now[key] != before[key]]
    changed += ["text"] * (record.digests != corpus.digests)
    if changed:
        raise UserError(f"{folder.path} was trained with other {changed[0]}; choose another --out")
    if folder.has(WEIGHTS) and folder.state(WEIGHTS)["finished"]:
        return load(folder.path)
    return train(name, resume=folder.path, **settings)


def _real_row(corpus: Corpus, protocol: Protocol, training: Tokens) -> Row:
    """Validation sentences, made up to the same number from the training text if too few."""
    valid, train = corpus.splits["valid"], corpus.splits["train"]
    held_out = valid.sample(SAMPLES, corpus.train.equal_shares)
    others = train.sample(
        0 if valid is train else SAMPLES - len(held_out), corpus.train.equal_shares
    )
    origin = f"{len(held_out)}-validation+{len(others)}-training"
    row = protocol.score(
        Text.concatenate([held_out.text, others.text]), None, decoding=origin, seed="none"
    )
    row.whole["copied"] = float(np.mean(is_among(held_out.hashes, corpus.train_hashes)))
    row.whole["near_copied"] = float(
        is_near_copy(protocol.tokenizer(held_out.text), training).mean()
    )
    return row
