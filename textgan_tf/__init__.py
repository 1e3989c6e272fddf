"""A Keras model zoo for generating sentences."""

import importlib
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that the backend can still be chosen and `--help` stays quick.
_PUBLIC = {
    "list_models": "registry",
    "register": "registry",
    "Recipe": "recipe",
    "Stage": "recipe",
    "train": "training.session",
    "load": "loading",
    "evaluate": "evaluation",
    "table1": "report.table1",
    "TextGANError": "errors",
    "UserError": "errors",
}
__all__ = list(_PUBLIC)  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_PUBLIC[name]}"), name)
