"""Flags from settings dataclasses, and mistakes as one line."""

import argparse
import dataclasses
import inspect
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from textgan_tf.config import PRESETS, Config, flag, registry
from textgan_tf.config.options import field_types, suggest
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

    def add_setting(self, group: Any, settings: type, name: str, varies: bool = False) -> None:
        """The flag of one field, unless there already is one."""
        (field,) = (field for field in dataclasses.fields(settings) if field.name == name)
        doc = field.metadata.get("doc", name).replace("%", "%%")
        if not doc or flag(name) in self._option_string_actions:
            return
        kind, choices = field_types(settings)[name]
        how: dict[str, Any] = {"type": typed_text if kind is str else kind}
        how |= {"choices": choices} if choices else {"metavar": kind.__name__.upper()}
        if kind is bool:
            how = {"action": argparse.BooleanOptionalAction}
        shown = " [by model]" if varies else "" if field.default is None else f" [{field.default}]"
        group.add_argument(flag(name), help=doc + shown, **how)

    def add_settings(self, classes: Iterable[type], varying: Container[str] = ()) -> None:
        """A group for each class and base class, headed by the first line of its docstring."""
        for settings in dict.fromkeys(base for each in classes for base in reversed(each.__mro__)):
            if dataclasses.is_dataclass(settings) and (own := inspect.get_annotations(settings)):
                title = (settings.__doc__ or "").partition("\n")[0].rstrip(".")
                group = self.add_argument_group(title if "=" not in title else settings.__name__)
                for field in dataclasses.fields(settings):
                    if field.name in own:
                        self.add_setting(group, settings, field.name, field.name in varying)

    def add_data_flag(self, group: Any, name: str, doc: str) -> None:
        group.add_argument(name, nargs="+", action="extend", type=Path, metavar="PATH", help=doc)

    def add_training_flags(self, common: Any) -> None:
        """The most used ones go in the group `common`, and the rest in groups of their own."""
        self.add_data_flag(
            common,
            "--data",
            "files or folders; - is standard input, and oracle is SeqGAN's [built-in speeches]",
        )
        common.add_argument("--preset", choices=PRESETS, help="sizes and steps [quick]")
        for name in ("method", "steps", "seed"):
            self.add_setting(common, Config, name)
        data = self.add_argument_group("More data (text, CSV, TSV or JSON)")
        for name, doc in (
            ("--valid", "validation text [5%% of --data]"),
            ("--test", "test text [5%% of --data]"),
            ("--target-data", "for seq2seq: the sentences that answer --data, line by line"),
            ("--target-valid", "those that answer --valid"),
            ("--target-test", "those that answer --test"),
        ):
            self.add_data_flag(data, name, doc)
        recipes = [registry.find(name) for name in registry.list_models()]
        recipes.sort(key=lambda recipe: not recipe.name.startswith("textgan"))
        quick = [dataclasses.asdict(recipe.configure()) for recipe in recipes]
        varying = {
            k for one in quick for other in quick for k in one if other.get(k, one[k]) != one[k]
        }
        self.add_settings([recipe.config for recipe in recipes], varying)


def typed_text(argument: str) -> str:
    """In an ASCII locale, Python leaves a terminal's UTF-8 bytes undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")
