"""Puts a report's files in a folder, without ever replacing one of the user's."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from textgan_tf.console import say
from textgan_tf.errors import UserError
from textgan_tf.storage import atomic_write

MANIFEST = ".report-files"  # the names of those that a report wrote, one a line
_PICTURES = ("Quality against diversity", "Figure 3", "Attention", "Learning curves")


def picture_name(title: str) -> str:
    return f"{title.partition(':')[0].lower().replace(' ', '-')}.png"


def require_free(out: Path, stem: str) -> None:
    """Call before the slow work too."""
    if (out.is_symlink() and stem == "report") or (out.exists() and not out.is_dir()):
        raise UserError(f"{out} is a link or a file; choose another --out")
    ours = _written_before(out, stem)
    if foreign := [name for name in _names(stem) if name not in ours and (out / name).exists()]:
        raise UserError(f"{out / foreign[0]} is not from an earlier report; choose another --out")


def write_files(out: Path, stem: str, contents: Mapping[str, bytes]) -> None:
    """A folder that cannot be written costs the report, but not the scores."""
    require_free(out, stem)
    names = "\n".join(sorted({*_written_before(out, stem), *contents}))
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in {MANIFEST: names.encode(), **contents}.items():
            with atomic_write(out / name) as file:
                file.write(content)
    except OSError as error:
        say(f"no report: cannot write in {out} ({error.strerror}); choose a folder with --out")
    else:
        say(f"report: {out / 'report.html'}")


def _names(stem: str) -> list[str]:
    tables = [f"{stem}.{suffix}" for suffix in ("json", "md", "tex", "csv")]
    return [*tables, "samples.csv", "report.html", *map(picture_name, _PICTURES)]


def _written_before(out: Path, stem: str) -> list[str]:
    with contextlib.suppress(OSError, ValueError):
        return (out / MANIFEST).read_text("utf-8").splitlines()
    with contextlib.suppress(OSError, ValueError, TypeError):  # older run folders have no manifest
        if {"signatures", "temperature_curve"} <= set(
            json.loads((out / f"{stem}.json").read_bytes())
        ):
            return _names(stem)
    return []
