"""The paper's Table 1: trains the rows that are missing, then scores them all alike."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgan_tf import backend
from textgan_tf.config import Config, flag, registry
from textgan_tf.console import say
from textgan_tf.data.corpus import Corpus, equal_shares, load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import Text, is_among
from textgan_tf.errors import UserError
from textgan_tf.evaluation.protocol import FeatureSpace, Protocol, Row
from textgan_tf.evaluation.report.document import write_report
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
    """Write the table and its report to `out`, and return what `table1.json` holds."""
    if seeds < 1:
        raise UserError("--seeds must be at least 1")
    data = {name: settings.pop(name, None) for name in ("data", "valid", "test")}
    recipes = [registry.find(name) for name in MODELS]
    for name in settings:
        if name == "label_column" or not any(name in recipe.setting_names for recipe in recipes):
            raise UserError(f"{flag(name)} does not go with --table1")
    # No row is told which file a sentence is from, since not all of them could use it.
    settings = {"backend": backend.default()} | settings | {"file_labels": False, "seed": seed}
    configs = {
        recipe.name: recipe.configure(
            preset, **{k: v for k, v in settings.items() if k in recipe.setting_names}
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
            model = _trained(name, preset, config, Path(out), data, corpus)
            if protocol is None:  # the first AE's encoder serves every row
                references, tokenizer = corpus.splits["test"].text, corpus.vocabulary.tokenizer
                space = FeatureSpace(model, references)
                protocol = Protocol(tokenizer, references, SAMPLES, "corpus", seed, space)
            say(f"scoring {name}, seed {number}")
            rows[name].append(protocol.score_model(model))
            first.setdefault(name, model)
    assert protocol is not None
    rows["real"] = [_real_row(corpus, protocol)]
    return write_report(Path(out), "table1", rows, first, protocol)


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
    held_out = equal_shares(corpus.splits["valid"], SAMPLES).text
    missing = 0 if corpus.splits["valid"] is corpus.splits["train"] else SAMPLES - len(held_out)
    samples = Text.concatenate([held_out, equal_shares(corpus.splits["train"], missing).text])
    origin = f"{len(held_out)}-validation+{len(samples) - len(held_out)}-training"
    row = protocol.score(samples, None, decoding=origin, seed="none")
    row.whole["copied"] = float(np.mean(is_among(held_out.hashes, corpus.train_hashes)))
    row.sentences = list(map(protocol.tokenizer.join, held_out.sentences()))
    return row
