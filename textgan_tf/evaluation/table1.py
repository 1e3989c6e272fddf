"""The paper's Table 1: trains the rows that are missing, then scores them all alike."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import Config, flag, registry
from textgan_tf.console import say
from textgan_tf.data.corpus import Corpus, load_corpus
from textgan_tf.data.io.inputs import as_sources
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import Text, is_among
from textgan_tf.errors import UserError
from textgan_tf.evaluation.protocol import FeatureSpace, Protocol, Row
from textgan_tf.evaluation.report.document import write_report
from textgan_tf.evaluation.report.files import require_free
from textgan_tf.inference.arguments import as_count, as_path, as_seed
from textgan_tf.inference.loading import load
from textgan_tf.runs.folder import RECORD, WEIGHTS, RunFolder
from textgan_tf.training.session import train

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

MODELS = ("ae", "vae", "seqgan", "textgan_mm", "textgan_cm", "textgan_mmd", "textgan_mmd_l", "lm")
SAMPLES = 3200  # ten rounds of 320


def table1(
    out: str | os.PathLike[str] = "runs/table1",
    preset: str = "quick",
    seeds: int = 1,
    seed: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """Train the paper's models on the same text, and score them all alike.

    Args:
        out: Where the runs and the report go. Runs that are already there are not trained again.
        preset: As for `train`.
        seeds: How many times each model is trained.
        seed: The first of their seeds.
        **settings: The data and any other flag of `train.py`, with underscores.

    Returns:
        What `table1.json` holds.
    """
    out, seeds, seed = as_path("out", out), as_count("seeds", seeds, 1), as_seed(seed)
    require_free(out, "table1")
    # As sources, so that a pipe is read only once. A list of sentences stands for itself.
    given = {name: as_sources(settings.pop(name, None), name) for name in ("data", "valid", "test")}
    data = {k: v[0] if v and isinstance(v[0], list) else v or None for k, v in given.items()}
    recipes = [registry.find(name) for name in MODELS]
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
    backend.start(settings["backend"])
    corpus = load_corpus(Sources.taken_from(dict(data)), configs["ae"])

    rows: dict[str, list[Row]] = {name: [] for name in MODELS}
    first: dict[str, TextModel] = {}
    protocol = None
    for number in range(seed, seed + seeds):
        for name in MODELS:
            config = dataclasses.replace(configs[name], seed=number)
            model = _trained(name, preset, config, out, data, corpus)
            if protocol is None:  # the first AE's encoder serves every row
                references, tokenizer = corpus.splits["test"], model.score_tokenizer
                space = FeatureSpace(model, references.text)
                protocol = Protocol(tokenizer, references, SAMPLES, "corpus", seed, space)
            say(f"scoring {name}, seed {number}")
            rows[name].append(protocol.score_model(model))
            first.setdefault(name, model)
    assert protocol is not None
    rows["real"] = [_real_row(corpus, protocol)]
    return write_report(out, "table1", rows, first, protocol)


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


def _real_row(corpus: Corpus, protocol: Protocol) -> Row:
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
    return row
