"""Opens plain or compressed files as lines of text, within stated limits."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from textgan_tf.errors import UserError

MAX_LINE_BYTES = 32 * 2**20
MAX_FILE_BYTES = 16 * 2**30
MAX_EXPANSION = 200  # prose packs 3 to 6 times; this holds past MAX_LINE_BYTES of output
STDIN = Path("-")
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_suffix(path: Path) -> str:
    """The suffix that says what the file holds: ".csv" for `Reviews.CSV.gz`."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in UNPACKERS else name.suffix


class _Limited(io.RawIOBase):
    """Counts what passes, so that an endless line or a decompression bomb stops early."""

    def __init__(self, path: Path, packed: IO[bytes]) -> None:
        self.path, self.packed = path, packed
        self.unpacked = UNPACKERS.get(path.suffix.lower(), lambda file: file)(packed)
        self.total = self.in_line = self.lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self.unpacked.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self.total += len(chunk)
        self.lines += chunk.count(b"\n")
        last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        self.in_line = self.in_line + len(chunk) if last_break < 0 else len(chunk) - last_break - 1
        if self.in_line > MAX_LINE_BYTES:
            raise UserError(f"{self.path}, line {self.lines + 1}: longer than the 32 MiB limit")
        if self.total > MAX_FILE_BYTES:
            raise _too_large(self.path)
        is_packed = self.unpacked is not self.packed
        if is_packed and self.total > max(MAX_LINE_BYTES, MAX_EXPANSION * self.packed.tell()):
            raise UserError(
                f"{self.path} unpacks to over {MAX_EXPANSION} times its size, which is the limit;"
                " if you trust it, unpack it first"
            )
        return len(chunk)


class Pipe:
    """Standard input, or another stream that can be read only once, and so is remembered."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: list[str] | None = None

    def __str__(self) -> str:
        return "standard input" if self.path == STDIN else str(self.path)

    @staticmethod
    def is_at(path: Path) -> bool:
        is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
        return path == STDIN or is_descriptor or path.is_fifo() or path.is_char_device()

    def lines(self, encoding: str) -> Iterator[str]:
        if self._lines is None:
            self._lines = list(read_lines(self.path, encoding))
        return iter(self._lines)


def _too_large(path: Path) -> UserError:
    return UserError(f"{path} is larger than the 16 GiB limit; use a part of it")


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its ending, which is always "\\n"."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        if path != STDIN and path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(path)
        opened = contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb")
        with opened as packed:
            limited = _Limited(path, packed)
            for number, line in enumerate(io.TextIOWrapper(limited, codec), 1):  # type: ignore[type-var]
                if "\0" in line:
                    raise _not_text(path, number, "a zero byte", encoding)
                yield line
    except LookupError:
        raise UserError(f"--encoding {encoding!r} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        number = limited.lines - error.object[error.start :].count(b"\n") + 1
        raise _not_text(path, number, f"byte {error.object[error.start]:#04x}", encoding) from None
    except FileNotFoundError:
        raise UserError(f"{path} does not exist; check the path") from None
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {error}") from None


def _not_text(path: Path, line: int, what: str, encoding: str) -> UserError:
    return UserError(
        f"{path}, line {line}: {what} is not {encoding} text;"
        " name the file's encoding with --encoding, such as cp1252 or utf-16"
    )
