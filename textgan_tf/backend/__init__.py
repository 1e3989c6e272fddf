"""The only code that names TensorFlow or JAX.

`start` chooses one before Keras is imported. After that, the functions of `on_tensorflow` or
`on_jax`, which have the same names and meanings, are attributes of this package.
"""

import contextlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from textgan_tf.errors import UserError

Tensor = Any
Tree = Any  # tensors nested in tuples and dicts


def default() -> str:
    """The backend in use; before there is one, KERAS_BACKEND, or else the one installed."""
    if "keras" in sys.modules:
        return str(sys.modules["keras"].backend.backend())
    installed = "tensorflow" if importlib.util.find_spec("tensorflow") else "jax"
    return os.environ.get("KERAS_BACKEND", installed)


def start(name: str | None = None) -> ModuleType:
    """Import Keras on the named backend."""
    name = name or default()
    if "keras" in sys.modules and name != default():
        raise UserError(f"Keras already runs on {default()}; use {name} in a new process")
    if name not in ("tensorflow", "jax"):
        raise UserError(f"the backend must be tensorflow or jax, not {name}; set KERAS_BACKEND")
    module = f"{__name__}.on_{name}"
    if module not in sys.modules:
        if not importlib.util.find_spec(name):
            raise UserError(f"{name} is not installed: pip install {name}, or change --backend")
        os.environ["KERAS_BACKEND"] = name
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        with native_stderr_muted():
            importlib.import_module(module)
    return sys.modules[module]


def text_library(name: str, needed_by: str) -> ModuleType:
    """Import keras-nlp or a part of tensorflow-text. They are slow to load, and not everywhere."""
    package = name.partition(".")[0]
    start()
    with native_stderr_muted():
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError:
            raise UserError(f"{needed_by} needs {package}, which is not installed") from None


def is_out_of_memory(error: BaseException) -> bool:
    words = f"{type(error).__name__} {error}".lower().replace("_", "")
    return any(sign in words for sign in ("memoryerror", "resourceexhausted", "out of memory"))


def __getattr__(name: str) -> Any:
    if name.startswith(("_", "on_", "saved_model", "common")):
        raise AttributeError(name)
    return getattr(start(), name)


@contextlib.contextmanager
def native_stderr_muted() -> Iterator[None]:
    """TensorFlow's C++ code prints before any log level takes effect."""
    sys.stderr.flush()
    saved = os.dup(2)
    with open(os.devnull, "w") as sink:
        os.dup2(sink.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
