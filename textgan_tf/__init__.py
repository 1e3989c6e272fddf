"""A Keras model zoo for generating sentences."""

import importlib
import os
from typing import Any

__version__ = "0.2.0"

# TensorFlow turns oneDNN on only where the CPU has AVX-512. It pays on the others too.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# Imported on first use, so that the backend can still be chosen and `--help` stays quick.
_PUBLIC = {
    "list_models": "config.registry",
    "register": "config.registry",
    "Recipe": "config.recipe",
    "Stage": "config.recipe",
    "train": "training.session",
    "load": "inference.loading",
    "evaluate": "evaluation.evaluate",
    "table1": "evaluation.table1",
    "TextGANError": "errors",
    "UserError": "errors",
}
__all__ = list(_PUBLIC)  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_PUBLIC[name]}"), name)
