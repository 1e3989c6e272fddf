"""Keeps large files tokenized between runs, in a folder that only the user can read."""

import contextlib
import hashlib
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from textgan_tf.data.text import Ragged, Text
from textgan_tf.storage import atomic_write

SMALLEST_BYTES = 4 * 2**20  # anything smaller is tokenized in about a second
MOST_ENTRIES = 8


def cached(files: list[Path], settings: dict[str, Any], tokenize: Callable[[], Text]) -> Text:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = os.environ.get("TEXTGAN_CACHE", Path(home, "textgan-tf"))
    if not folder or sum(file.stat().st_size for file in files if file.is_file()) < SMALLEST_BYTES:
        return tokenize()
    entry = Path(folder, f"{_key(files, settings)}.tokens")
    with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        with np.load(entry) as saved:
            words = saved["words"].tobytes().decode().split("\n")[:-1]
            text = Text(words, Ragged(saved["ids"], saved["lengths"]))
        entry.touch()
        return text
    text = tokenize()
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        _store(entry, text)
    return text


def _key(files: list[Path], settings: dict[str, Any]) -> str:
    key = hashlib.sha256(repr(settings).encode())
    for module in sorted(Path(__file__).parent.glob("*.py")):  # new reading code, new entries
        key.update(module.read_bytes())
    for file in files:
        status = file.stat()
        key.update(repr((file.resolve(), status.st_size, status.st_ctime_ns)).encode())
    return key.hexdigest()[:32]


def _store(entry: Path, text: Text) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    words = np.frombuffer("".join(word + "\n" for word in text.words).encode(), np.uint8)
    with atomic_write(entry) as file:
        np.savez(file, words=words, ids=text.rows.ids, lengths=text.rows.lengths)
    entries = sorted(entry.parent.glob("*.tokens"), key=lambda path: path.stat().st_mtime)
    for stale in entries[:-MOST_ENTRIES]:
        stale.unlink()
