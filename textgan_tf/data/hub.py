"""Pretrained models by name: from Hugging Face or a folder, as JSON and safetensors alone."""

import contextlib
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from textgan_tf.config.base import SHORT_NAMES
from textgan_tf.config.options import suggest
from textgan_tf.data.architecture import Architecture
from textgan_tf.errors import UserError

_CONFIG, _TOKENIZER, _CARD = "config.json", "tokenizer.json", "README.md"
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")


@dataclass(frozen=True)
class Pretrained:
    """A model whose files are on this machine."""

    name: str  # OWNER/NAME, or the name of its folder
    revision: str
    licence: str
    folder: Path
    architecture: Architecture

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:12]}"

    @cached_property
    def tokenizer(self) -> Any:
        """Its `tokenizers.Tokenizer`. Text that looks like a special token stays text."""
        import tokenizers

        with _reading(self.folder / _TOKENIZER):
            tokenizer = tokenizers.Tokenizer.from_file(str(self.folder / _TOKENIZER))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        return tokenizer


def fetch(name: str, flag: str, families: Collection[str], revision: str = "main") -> Pretrained:
    """Download a model, unless it is a folder or in Hugging Face's cache.

    Args:
        name: One of `SHORT_NAMES`, a folder, or OWNER/NAME with or without "hf://".
        flag: The flag that gave it, for messages.
        families: The values of `model_type` that will do.
        revision: Of a model on Hugging Face.
    """
    repository, is_local = _repository(name), _is_folder(name)
    if not is_local and not is_on_the_hub(name):
        raise UserError(
            f"{flag} {name} is not a folder, hf://OWNER/NAME or one of {', '.join(SHORT_NAMES)}"
            + suggest(name, list(SHORT_NAMES))
        )
    # The config comes first, so that a model which will not do costs no download.
    folder = Path(name).expanduser() if is_local else _download(repository, revision, [_CONFIG])
    with _reading(folder / _CONFIG):
        config = json.loads((folder / _CONFIG).read_bytes())
        # keras-nlp would build whatever class a "registered_name" asks for.
        if config.get("model_type") not in families or "registered_name" in config:
            raise UserError(
                f"{flag} {name} is of the type {config.get('model_type')}; choose a Hugging Face"
                f" model of the type {' or '.join(families)}"
            )
        architecture = Architecture.from_hugging_face(config)
    if not is_local and not all((folder / file).exists() for file in (_TOKENIZER, _WEIGHTS[0])):
        wanted = [_TOKENIZER, _CARD, *_WEIGHTS, "model-*-of-*.safetensors"]
        folder = _download(repository, folder.name, wanted)
    if not (folder / _TOKENIZER).exists() or not any((folder / w).exists() for w in _WEIGHTS):
        raise UserError(f"{flag} {name} needs {_TOKENIZER} and {_WEIGHTS[0]}; pickles are not read")
    card = (folder / _CARD).read_text("utf-8", "replace") if (folder / _CARD).exists() else ""
    licence = re.search(r"^license: *(\S+)", card, re.MULTILINE)
    known_as = (folder.resolve().name, _digest(folder)) if is_local else (repository, folder.name)
    return Pretrained(*known_as, licence[1] if licence else "unknown", folder, architecture)


def fetch_generator(name: str, revision: str = "main") -> Pretrained:
    """The model that `--generator` names."""
    return fetch(name, "--generator", ("gpt2", "llama"), revision)


def is_on_the_hub(name: str) -> bool:
    """Whether `fetch` would look for this model on Hugging Face."""
    return not _is_folder(name) and bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", _repository(name)))


def _repository(name: str) -> str:
    return SHORT_NAMES.get(name, name.removeprefix("hf://"))


def _is_folder(name: str) -> bool:
    return _repository(name) == name and Path(name).expanduser().is_dir()


def _download(repository: str, revision: str, files: list[str]) -> Path:
    """The folder of the snapshot, whose name is its commit."""
    from huggingface_hub import errors, logging, snapshot_download, utils

    logging.set_verbosity_error()
    try:
        with utils.disable_progress_bars() if files == [_CONFIG] else contextlib.nullcontext():
            return Path(snapshot_download(repository, revision=revision, allow_patterns=files))
    except errors.RepositoryNotFoundError:
        raise UserError(f"Hugging Face has no open model {repository}; check the name") from None
    except Exception as error:  # its HTTP client has errors of many kinds
        raise UserError(
            f"cannot download {repository} ({type(error).__name__}); check the name, the network"
            " and HF_HUB_OFFLINE, or give a folder that holds the model"
        ) from error


def _digest(folder: Path) -> str:
    digests = b""
    for path in sorted(folder.glob("model*.safetensors")):
        with path.open("rb") as file:
            digests += hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(digests).hexdigest()[:40]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # tokenizers raises the bare class
        raise UserError(f"cannot read {path}: {type(error).__name__}: {error}") from error
