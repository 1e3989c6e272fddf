"""Finds recipes by name. The zoo is imported at the first look-up."""

import functools
import importlib
import pkgutil
from typing import Any

from textgan_tf.config.options import suggest
from textgan_tf.config.recipe import Recipe
from textgan_tf.errors import UserError

_recipes: dict[str, Recipe[Any]] = {}


def register(recipe: Recipe[Any]) -> None:
    """Make a recipe available to `train`, `load` and the command line."""
    if recipe.name in _recipes:
        raise UserError(f"a model named {recipe.name} is already registered")
    _recipes[recipe.name] = recipe


def list_models(needs: str | None = "anything") -> list[str]:
    """Every name; or those that need "pairs", "labels", a "base", or None of these."""
    _import_zoo()
    return sorted(name for name, recipe in _recipes.items() if needs in ("anything", recipe.needs))


def find(name: str) -> Recipe[Any]:
    names = list_models()
    if name not in names:
        hint = suggest(name, names) or "."
        raise UserError(f"unknown model {name!r}{hint} The models are {', '.join(names)}")
    return _recipes[name]


@functools.cache
def _import_zoo() -> None:
    zoo = importlib.import_module("textgan_tf.zoo")
    for module in pkgutil.iter_modules(zoo.__path__):
        importlib.import_module(f"{zoo.__name__}.{module.name}")
