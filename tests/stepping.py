"""Helpers for tests of a single training step."""

import reference

from textgan_tf.runs.weights import named_variables, snapshot


def weights(objective, *names):
    return [reference.weights_of(objective.networks[name]) for name in names]


def changed_by_a_step(objective, batch):
    variables = named_variables(objective.networks)
    before = snapshot(variables)
    objective.train_step(batch)
    return {key for key, array in snapshot(variables).items() if (array != before[key]).any()}


def keys_of(objective, *networks):
    return {key for key in named_variables(objective.networks) if key.split("/")[0] in networks}
