"""What a run that fine-tunes another takes from it, and what it aims at."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from textgan_tf.config import flag
from textgan_tf.data.corpus import Corpus
from textgan_tf.data.sources import Sources
from textgan_tf.errors import UserError
from textgan_tf.runs.folder import HASHES, WEIGHTS, Arrays, Record, RunFolder
from textgan_tf.settings import SteerConfig, TuningConfig
from textgan_tf.training.reward import Reward

# The base's networks and vocabulary fix these.
_FIXED = (
    "tokens",
    "keep_case",
    "max_length",
    "vocab_size",
    "embedding_size",
    "hidden_size",
    "coverage",
)
_READING = ("encoding", "column", "split_sentences", "target_column", "label_column")


@dataclass(frozen=True)
class Base:
    record: Record
    weights: Arrays
    train_hashes: np.ndarray

    @classmethod
    def open(cls, path: Path, out: Path) -> "Base":
        folder = RunFolder(path, writable=False)
        record = folder.read_record()
        if path.resolve() == out.resolve():
            raise UserError("--base is left as it is, so choose another --out")
        if not folder.has(WEIGHTS) or not folder.state(WEIGHTS)["finished"]:
            raise UserError(f"{path} is unfinished; finish it with --resume {path}")
        return cls(record, folder.arrays(WEIGHTS), folder.arrays(HASHES)["hashes"])

    def settings(self, given: dict[str, Any], sources: Sources) -> dict[str, Any]:
        """`given` over the base's own. Without new data, it is read as the base read it."""
        config = self.record.config
        for name in _FIXED:
            if given.get(name, getattr(config, name)) != getattr(config, name):
                raise UserError(f"{flag(name)} is {getattr(config, name)} in --base, and is fixed")
        names = (*_FIXED, "precision", *(() if sources.data else _READING))
        return {name: getattr(config, name) for name in names if hasattr(config, name)} | given

    def sources(self, given: Sources) -> Sources:
        if given.data:
            return given
        sources = given.or_recorded(self.record.sources)
        for path in (*sources.data, *sources.valid, *sources.test):
            if isinstance(path, Path) and not path.exists():
                raise UserError(f"--base was trained on {path}, which is gone; pass --data")
        return sources


def reward_for(config: TuningConfig, given: Reward | None, corpus: Corpus) -> Reward:
    """The given function, tried once; or else a classifier for the label."""
    train, tokenizer = corpus.splits["train"], corpus.vocabulary.tokenizer
    if config.label is not None:
        return Reward.of_label(config.label, train, tokenizer)
    if given is None:
        raise UserError(
            f"pass --reward {config.reward} again: a run folder never chooses what code is run"
            if config.reward
            else "say what to aim at, with --reward module:function or --label VALUE"
        )
    given = replace(given, is_chance=isinstance(config, SteerConfig))
    given([tokenizer.join(tokens) for tokens in train.text.spread(8).sentences()])
    return given
