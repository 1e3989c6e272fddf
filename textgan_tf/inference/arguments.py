"""Checks of what users pass to the API, so that a mistake is a `UserError` that names it."""

import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from textgan_tf.config.options import checked, flag
from textgan_tf.errors import UserError


def as_count(name: str, value: Any, low: int = 0) -> int:
    return int(checked(name, value, int, low=low))


def as_seed(seed: Any) -> int:
    """None asks for a fresh one."""
    return secrets.randbits(32) if seed is None else as_count("seed", seed)


def as_prefix(prefix: Any) -> str:
    prefix = "" if prefix is None else checked("prefix", prefix, str)
    return prefix if prefix.strip() else ""


def as_path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise UserError(f"{flag(name)} must be a path, not {value!r}")
    return Path(value)


def as_codes(codes: Any, size: int) -> np.ndarray:
    """One latent code or several, as (count, size)."""
    try:
        array = np.asarray(codes, np.float32)
    except (TypeError, ValueError):
        raise UserError(f"codes must be numbers in the shape (n, {size})") from None
    array = np.atleast_2d(array) if array.size else array.reshape(0, size)
    if array.shape[1:] != (size,):
        raise UserError(f"codes must have the shape (n, {size}), not {array.shape}")
    if not np.isfinite(array).all():
        raise UserError("codes must be finite")
    return array
