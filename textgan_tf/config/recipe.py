"""What a model in the zoo is: a config, named networks and a tuple of stages."""

import dataclasses
import difflib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from textgan_tf.config import PRESETS, SHARED_PRESETS, Config, flag
from textgan_tf.errors import UserError

ConfigT = TypeVar("ConfigT", bound=Config)
Presets = Mapping[str, Mapping[str, Any]]
Networks = dict[str, Any]  # name -> keras.Model; always holds "generator" and "prior"

# An epoch limit guards against memorising, but a tiny corpus still needs steps to be learned.
FEWEST_STEPS = 300
CHARACTERS_PER_WORD = 5


@dataclass(frozen=True)
class Stage:
    """One objective and one `fit`."""

    name: str
    objective: Callable[[Networks], Any]
    steps: int
    learning_rate: float | Mapping[str, float]  # one, or one for each player
    epochs: float = math.inf
    decay: bool = False
    # What picks the step that is kept. "last" is validated only for the logs, and None not at all.
    judge: Literal["loss", "samples", "last"] | None = None
    reads: type[Config] | None = None  # the settings it depends on; None means all of them

    def planned_steps(self, config: Config, sentences: int) -> int:
        by_epochs = max(self.epochs * sentences / config.batch_size, FEWEST_STEPS)
        return math.ceil(min(self.steps, by_epochs, config.steps or math.inf))


@dataclass(frozen=True)
class Recipe(Generic[ConfigT]):
    name: str
    summary: str
    config: type[ConfigT]
    networks: Callable[..., Networks]  # of the config, the vocabulary, and a base's networks
    stages: Callable[[ConfigT], Sequence[Stage]]
    presets: Presets = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)  # for every preset
    temperature: float = 0.0  # how it decodes unless told otherwise; 0 is argmax
    needs: Literal["pairs", "labels", "base"] | None = None  # besides sentences

    @property
    def setting_names(self) -> list[str]:
        return [setting.name for setting in dataclasses.fields(self.config)]

    def check_names(self, settings: Mapping[str, Any]) -> None:
        for name in settings:
            if name not in self.setting_names:
                hint = suggest(flag(name), [flag(known) for known in self.setting_names])
                raise UserError(f"{self.name} has no setting {flag(name)}{hint}")

    def configure(self, preset: str = "quick", **settings: Any) -> ConfigT:
        """The preset's config, with `settings` on top."""
        if preset not in PRESETS:
            raise UserError(f"--preset must be one of {', '.join(PRESETS)}, not {preset!r}")
        self.check_names(settings)
        values = {**SHARED_PRESETS[preset], **self.presets.get(preset, {}), **self.defaults}
        if settings.get("tokens") == "char":
            values["max_length"] = CHARACTERS_PER_WORD * values.get("max_length", Config.max_length)
        return self.config(**(values | settings))


def suggest(word: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"; did you mean {close[0]}?" if close else ""


def overlay(presets: Presets, **changes: Mapping[str, Any]) -> Presets:
    """Presets as a short difference from other presets."""
    return {name: {**presets.get(name, {}), **changes.get(name, {})} for name in PRESETS}
