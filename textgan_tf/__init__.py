"""A Keras model zoo for generating sentences."""

import importlib
import os
import sys
from typing import Any

__version__ = "0.3.0"

# TensorFlow turns oneDNN on only where the CPU has AVX-512. It pays on the others too.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# Imported on first use, so that the backend can still be chosen and `--help` stays quick.
_MODULES = {
    "training.session": "train",
    "inference.loading": "load",
    "inference.model": "TextModel",
    "evaluation.evaluate": "evaluate",
    "evaluation.table1": "table1",
    "config.registry": "list_models register",
    "config.recipe": "Recipe Stage",
    "data.vocabulary": "Vocabulary",
    "errors": "TextGANError UserError",
    "objectives": "TextGAN Autoencoder VAE SeqGAN LanguageModel",
    "networks": "LSTMDecoder TransformerDecoder SentenceCNN SentenceRNN SphericalEncoder"
    " GaussianEncoder Discriminator HighwayDiscriminator Compressor MixturePrior",
}
_PUBLIC = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _PUBLIC[name] in ("objectives", "networks", "inference.model"):
        importlib.import_module(f"{__name__}.backend").start()
    return getattr(importlib.import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if "keras" in sys.modules:  # register the classes, for `keras.saving.load_model`
    importlib.import_module(f"{__name__}.objectives")
