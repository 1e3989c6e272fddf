"""Variables as named NumPy arrays, and back."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from textgan_tf.errors import TextGANError, UserError

Variables = dict[str, Any]


def named_variables(networks: Mapping[str, Any], leave_out: Iterable[Any] = ()) -> Variables:
    """Each weight under its path, "network/layer/.../weight". These keys are in the run folder.

    Two weights with one path are an error. Those in `leave_out` are not named.
    """
    named: Variables = {}
    seen = set(map(id, leave_out))
    for name, network in networks.items():
        for key, variable in _walk(name, network):
            if id(variable) not in seen:
                if key in named:
                    raise TextGANError(f"two weights are both {key}; name their layers apart")
                named[key] = variable
                seen.add(id(variable))
    return named


def _walk(path: str, layer: Any) -> Iterator[tuple[str, Any]]:
    own = layer._trainable_variables + layer._non_trainable_variables
    for name, variable in _steady_names(own):
        yield f"{path}/{name}", variable
    for name, child in _steady_names(layer._flatten_layers(include_self=False, recursive=False)):
        yield from _walk(f"{path}/{name}", child)


def _steady_names(siblings: list[Any]) -> Iterator[tuple[str, Any]]:
    """Keras numbers unnamed layers across the process. Number them among their siblings instead."""
    counts: Counter[str] = Counter()
    for each in siblings:
        name, stem = each.name, re.sub(r"_\d+$", "", each.name)
        if stem.replace("_", "") == type(each).__name__.lower():
            name = f"{stem}_{counts[stem]}" if counts[stem] else stem
            counts[stem] += 1
        yield name, each


def training_state(objective: Any, weights: Variables) -> Variables:
    """What resuming needs besides the networks' `weights`: moving statistics, copies, optimizers.

    Learning rates are left out, since the settings give them.
    """
    state = named_variables({"objective": objective}, leave_out=weights.values())
    keys = {id(variable): key for key, variable in weights.items()}
    for player in objective.players:
        optimizer, owned = objective.optimizer_of(player), objective.owned(player)
        state[f"optimizer/{player}/iterations"] = optimizer.iterations
        slots = [v for v in optimizer.variables if v.name not in ("iteration", "learning_rate")]
        for place, slot in enumerate(slots):  # each variable's slots are together
            key = keys[id(owned[place * len(owned) // len(slots)])]
            state[f"optimizer/{player}/{key}/{slot.name.rpartition('_')[2]}"] = slot
    return state


def snapshot(variables: Variables) -> dict[str, np.ndarray]:
    return {key: np.array(variable.numpy()) for key, variable in variables.items()}


def restore(variables: Variables, arrays: Mapping[str, np.ndarray]) -> None:
    for key, variable in variables.items():
        array = arrays.get(key)
        if array is None or array.shape != tuple(variable.shape) or array.dtype.kind not in "fi":
            raise UserError(f"the saved weights do not fit this model: {key} is wrong or missing")
        variable.assign(array)
