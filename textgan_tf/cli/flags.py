"""Flags from settings dataclasses, and mistakes as one line."""

import argparse
import dataclasses
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from textgan_tf.config import PRESETS, field_types, flag, registry
from textgan_tf.config.recipe import suggest
from textgan_tf.errors import UserError


class Parser(argparse.ArgumentParser):
    """Gives only the flags that were typed, so that presets and run folders supply the rest."""

    def __init__(self, program: str, description: str | None) -> None:
        super().__init__(
            program,
            usage="%(prog)s [options]",
            description=description,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def error(self, message: str) -> NoReturn:
        unknown = re.match(r"unrecognized arguments: (--[\w-]+)", message)
        hint = unknown and suggest(unknown[1], list(self._option_string_actions))
        raise UserError(message + (hint or "; see --help"))

    def given(self, arguments: Sequence[str]) -> dict[str, Any]:
        return vars(self.parse_args(arguments))

    def add_settings(
        self, title: str, classes: Iterable[type], varying: Container[str] = ()
    ) -> None:
        group = self.add_argument_group(title)
        for settings in classes:
            types = field_types(settings)
            for field in dataclasses.fields(settings):
                if flag(field.name) in self._option_string_actions:
                    continue
                kind, choices = types[field.name]
                doc = field.metadata.get("doc", "").replace("%", "%%")
                how: dict[str, Any] = {"type": typed_text if kind is str else kind}
                how |= {"choices": choices} if choices else {"metavar": kind.__name__.upper()}
                if kind is bool:
                    how = {"action": argparse.BooleanOptionalAction}
                shown = "" if field.default is None else f" [{field.default}]"
                shown = " [by model]" if field.name in varying else shown
                group.add_argument(flag(field.name), help=doc + shown, **how)

    def add_training_flags(self) -> None:
        data = self.add_argument_group("data (files or folders: text, CSV, TSV or JSON Lines)")
        for name, doc in (
            ("--data", "training text, mixed in equal shares [State of the Union addresses]"),
            ("--valid", "validation text [5%% of --data]"),
            ("--test", "test text [5%% of --data]"),
            ("--target-data", "for seq2seq: the sentences that answer --data, line by line"),
            ("--target-valid", "those that answer --valid"),
            ("--target-test", "those that answer --test"),
        ):
            data.add_argument(name, nargs="+", action="extend", type=Path, metavar="PATH", help=doc)
        self.add_argument("--preset", choices=PRESETS, help="sizes and budget [quick]")
        recipes = [registry.find(name) for name in registry.list_models()]
        quick = [dataclasses.asdict(recipe.configure()) for recipe in recipes]
        varying = {
            k for one in quick for other in quick for k in one if other.get(k, one[k]) != one[k]
        }
        title = "settings (each model takes its own; [the quick preset's value])"
        self.add_settings(title, [recipe.config for recipe in recipes], varying)


def typed_text(argument: str) -> str:
    """In an ASCII locale, Python leaves a terminal's UTF-8 bytes undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")
