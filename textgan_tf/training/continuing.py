"""A run that goes on training its --base on new text: the weights that it starts from."""

from textgan_tf.config.recipe import Networks
from textgan_tf.console import say
from textgan_tf.runs.folder import Arrays
from textgan_tf.runs.weights import named_variables


def take_over(weights: Arrays, networks: Networks) -> None:
    """Copy the base's weights. New words, labels and positions keep their fresh rows."""
    taken = set()
    for key, variable in named_variables(networks).items():
        if key in weights and weights[key].ndim == len(variable.shape):
            shared = tuple(map(slice, map(min, weights[key].shape, variable.shape)))
            values = variable.numpy().copy()
            values[shared] = weights[key][shared]
            variable.assign(values)
            taken.add(key.partition("/")[0])
    if fresh := [
        name for name, network in networks.items() if network.weights and name not in taken
    ]:
        say(f"--base has no such {', '.join(fresh)}, which will be trained from the start")
