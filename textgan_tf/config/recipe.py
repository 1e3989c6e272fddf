"""What a model in the zoo is: a config, named networks and a list of stages."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from textgan_tf.config.base import (
    CHARACTERS_PER_WORD,
    PRESETS,
    SHARED_PAPER_METHOD,
    SHARED_PRESETS,
    SHARED_PRETRAINED,
    SHORT_NAMES,
    Config,
)
from textgan_tf.config.options import checked, flag
from textgan_tf.errors import UserError

ConfigT = TypeVar("ConfigT", bound=Config)
Presets = Mapping[str, Mapping[str, Any]]
Networks = dict[str, Any]  # name -> keras.Model; always holds "generator" and "prior"

# An epoch limit guards against memorising, but a tiny corpus still needs steps to be learned.
FEWEST_STEPS, FEWEST_PRETRAINED_STEPS = 300, 30


@dataclass(frozen=True)
class Stage:
    """One objective, trained by one call of `fit`.

    Args:
        name: Its name in logs and in the run folder.
        objective: Builds the `Objective` from the recipe's networks.
        steps: The most steps that it takes. With 0 it is skipped.
        learning_rate: One for all the objective's players, or one for each by name.
        epochs: The most passes over the training text.
        decay: Whether the learning rate warms up and then falls along a cosine.
        judge: What picks the step that is kept: the validation "loss", or the score of
            "samples". "last" validates only for the logs, and None not at all.
        reads: The settings that its result depends on; None means all of them. Runs that agree
            in these can share the stage.
        prepare: Called with the objective and the `Corpus` whenever the stage starts or resumes.
    """

    name: str
    objective: Callable[[Networks], Any]
    steps: int
    learning_rate: float | Mapping[str, float]
    epochs: float = math.inf
    decay: bool = False
    judge: Literal["loss", "samples", "last"] | None = None
    reads: type[Config] | None = None
    prepare: Callable[[Any, Any], None] | None = None

    def planned_steps(self, config: Config, sentences: int) -> int:
        fewest = FEWEST_PRETRAINED_STEPS if config.pretrained else FEWEST_STEPS
        by_epochs = max(self.epochs * sentences / config.batch_size, fewest)
        return math.ceil(min(self.steps, by_epochs, config.steps or math.inf))


@dataclass(frozen=True)
class Recipe(Generic[ConfigT]):
    """A model that `train` can train. Pass it to `register`.

    Args:
        name, summary: As `train.py --list` shows them.
        config: A dataclass of its settings, each of which becomes a flag.
        networks: Builds its Keras models by name, from the config and the `Vocabulary`; if it
            needs a base, also from that run's networks.
        stages: Lists its stages, from the config.
        presets: For each preset, the settings that differ from the config's defaults.
        defaults: Settings for every preset.
        temperature: How it decodes unless told otherwise; 0 takes the best word.
        needs: What it needs besides sentences.
        paper_method: For each preset, the settings that `--method paper` changes.
        pretrained: For each preset, the settings that a pretrained `--generator` changes. None if
            the model cannot take one.
    """

    name: str
    summary: str
    config: type[ConfigT]
    networks: Callable[..., Networks]
    stages: Callable[[ConfigT], Sequence[Stage]]
    presets: Presets = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    temperature: float = 0.0
    needs: Literal["pairs", "labels", "base"] | None = None
    paper_method: Presets = field(default_factory=dict)
    pretrained: Presets | None = None

    def configure(self, preset: str = "quick", **settings: Any) -> ConfigT:
        """The preset's config, with `settings` on top."""
        checked("preset", preset, str, PRESETS)
        self.config.check_names(settings, self.name)
        method = settings.get("method", "paper" if preset == "paper" else "tuned")
        if (preset, method) == ("paper", "tuned"):
            preset = "large"  # the paper's sizes, with a schedule that suits our method
        values = {**SHARED_PRESETS[preset], **self.presets.get(preset, {}), "method": method}
        if method == "paper":
            values |= {**SHARED_PAPER_METHOD, **self.paper_method.get(preset, {})}
        if settings.get("pretrained", _is_pretrained(settings.get("generator"))):
            values |= self._for_pretrained(preset, method, settings)
        values |= self.defaults
        if settings.get("tokens") == "char" and values.get("max_length"):
            values["max_length"] *= CHARACTERS_PER_WORD
        if settings.get("keep_case"):
            values["lowercase"] = False
        return self.config(**(values | settings))

    def _for_pretrained(self, preset: str, method: str, given: dict[str, Any]) -> dict[str, Any]:
        if self.pretrained is None:
            raise UserError(f"{self.name} cannot take a pretrained --generator; drop that flag")
        if method == "paper":
            raise UserError("no paper's method has a pretrained --generator; pass --method tuned")
        for name in ("embedding_size", "hidden_size", "coverage"):
            if name in given and "pretrained" not in given:  # as it is from a base or a record
                raise UserError(f"a pretrained --generator has its own layers; drop {flag(name)}")
        return {**SHARED_PRETRAINED[preset], **self.pretrained.get(preset, {}), "pretrained": True}


def _is_pretrained(generator: Any) -> bool:
    name = str(generator or "lstm")
    is_folder = name not in ("lstm", "transformer") and Path(name).is_dir()
    return is_folder or name in SHORT_NAMES or "/" in name


def at_every_preset(**settings: Any) -> Presets:
    return dict.fromkeys(PRESETS, settings)


def overlay(presets: Presets, **changes: Mapping[str, Any]) -> Presets:
    """Presets as a short difference from other presets."""
    return {name: {**presets.get(name, {}), **changes.get(name, {})} for name in PRESETS}
