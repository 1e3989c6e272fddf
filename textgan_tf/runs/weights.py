"""Variables as named NumPy arrays, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from textgan_tf.config.recipe import Networks
from textgan_tf.errors import UserError

Variables = dict[str, Any]


def named_variables(networks: Networks) -> Variables:
    """Keys are "network/layer/weight": they are part of the run folder's format."""
    return {
        f"{name}/{layer.name}/{variable.name}": variable
        for name, network in networks.items()
        for layer in network._flatten_layers()
        for variable in layer._trainable_variables + layer._non_trainable_variables
    }


def snapshot(variables: Variables) -> dict[str, np.ndarray]:
    return {key: np.array(variable.numpy()) for key, variable in variables.items()}


def restore(variables: Variables, arrays: Mapping[str, np.ndarray]) -> None:
    for key, variable in variables.items():
        array = arrays.get(key)
        if array is None or array.shape != tuple(variable.shape) or array.dtype.kind not in "fi":
            raise UserError(f"the saved weights do not fit this model: {key} is wrong or missing")
        variable.assign(array)
