"""The recipes. A wheel holds them here; a checkout keeps them in its top-level `zoo/`."""

from pathlib import Path

if not Path(__file__).with_name("textgan.py").exists():
    __path__.append(str(Path(__file__).parents[2] / "zoo"))
