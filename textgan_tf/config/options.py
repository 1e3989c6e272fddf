"""Typed, documented, checked settings. Each field is also a flag."""

import dataclasses
import difflib
import functools
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from textgan_tf.errors import UserError


def option(
    default: Any, doc: str, low: float = 0, high: float = math.inf, incidental: bool = False
) -> Any:
    """A field of a `Settings` dataclass.

    Args:
        default: Its value in the `quick` preset.
        doc: Its line in `--help`. A setting without one has no flag.
        low, high: The range of a number.
        incidental: Whether it may change on resuming, since the result does not depend on it.
    """
    metadata = {"doc": doc, "low": low, "high": high, "incidental": incidental}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    """`batch_size` as `--batch-size`."""
    return "-n" if name == "n" else "--" + name.replace("_", "-")


def suggest(word: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(str(word).lower(), known, n=1)
    return f"; did you mean {close[0]}?" if close else ""


@functools.cache
def field_types(settings: type) -> dict[str, tuple[type, tuple[str, ...]]]:
    """Each field's plain type and, for a Literal, its choices."""
    types: dict[str, tuple[type, tuple[str, ...]]] = {}
    for name, hint in get_type_hints(settings).items():
        if isinstance(hint, UnionType):
            hint = next(part for part in get_args(hint) if part is not NoneType)
        types[name] = (str, get_args(hint)) if get_origin(hint) is Literal else (hint, ())
    return types


def checked(
    name: str,
    value: Any,
    kind: type,
    choices: Sequence[str] = (),
    low: float = -math.inf,
    high: float = math.inf,
) -> Any:
    """`value` as a plain `kind`, or an error that names its flag."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    is_whole = is_number and isinstance(value, numbers.Integral)
    if choices:
        if isinstance(value, str) and value in choices:
            return value
        wanted = "one of " + ", ".join(choices)
    elif kind in (int, float):
        if (is_whole if kind is int else is_number) and low <= value <= high and value != math.inf:
            return int(value) if is_whole else float(value)
        noun = "a whole number" if kind is int else "a number"
        wanted = f"{noun} of at least {low}" if high == math.inf else f"{noun} from {low} to {high}"
    elif isinstance(value, kind):
        return value
    elif kind is str and is_whole:  # a column's number, or a label such as 1
        return str(value)
    else:
        wanted = {str: "text", bool: "True or False"}.get(kind, f"a {kind.__name__}")
    raise UserError(f"{flag(name)} must be {wanted}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks every field against its type and range. A docstring's first line heads its flags."""

    def __post_init__(self) -> None:
        types = field_types(type(self))  # type: ignore[arg-type]
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                limits = {k: v for k, v in field.metadata.items() if k in ("low", "high")}
                value = checked(field.name, value, *types[field.name], **limits)
                object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def check_names(cls, settings: Mapping[str, Any], owner: str) -> None:
        for name in settings:
            if name not in cls.names():
                hint = suggest(flag(name), [flag(known) for known in cls.names()])
                raise UserError(f"{owner} has no setting {flag(name)}{hint}")

    def part(self, base: type) -> dict[str, Any]:
        """The values of the fields that `base` declares, less the incidental ones."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(base)
            if not field.metadata.get("incidental")
        }
