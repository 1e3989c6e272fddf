"""JAX. Stateful Keras code runs inside a `StatelessScope`; see `on_tensorflow` for meanings."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import keras
import numpy as np
from jax.experimental import multihost_utils
from keras import tree
from keras.src.backend.common.stateless_scope import get_stateless_scope

from textgan_tf.backend import Tensor, Tree
from textgan_tf.backend.common import AllRows, cpu_has_bfloat16, padded_in_front

Values = dict[int, Tensor]  # by the variable's id, as a StatelessScope holds them


def describe() -> str:
    return f"JAX {jax.__version__} on {jax.device_count()} x {jax.devices()[0].device_kind}"


def gains_from_bfloat16() -> bool:
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        return cpu_has_bfloat16()
    return float(getattr(device, "compute_capability", 8)) >= 8


def uses_xla() -> bool:
    return True


def distribute(coordinator: str | None, processes: int, process_id: int, alone: bool) -> int:
    """Share each batch between all the devices of all the processes; return their number.

    A step that calls Python runs `alone`, on one device.
    """
    if alone:
        keras.distribution.set_distribution(None)
        return 1
    if processes > 1:
        jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
        keras.distribution.initialize(coordinator, processes, process_id)
    if jax.device_count() > 1:
        keras.distribution.set_distribution(
            keras.distribution.DataParallel(auto_shard_dataset=False)
        )
    return jax.device_count()


def highest(number: int) -> int:
    if jax.process_count() == 1:
        return number
    return int(multihost_utils.process_allgather(np.int32(number)).max())


def _with_values(values: Values, function: Callable[[], Any]) -> tuple[Any, Values]:
    """Run `function` with variables holding `values`; also return what they hold afterwards."""
    with keras.StatelessScope() as scope:
        scope.state_mapping.update(values)
        return function(), scope.state_mapping


def feed(batches: Iterator[Tree]) -> Iterator[Tree]:
    return batches


def run_step(objective: keras.Model, step: Callable[[Tree], Tree], *state_and_data: Tree) -> Tree:
    *given, data = state_and_data
    if not given:
        return step(data)
    groups = [objective.trainable_variables, objective.non_trainable_variables]
    groups += [objective.optimizer.variables] if len(given[0]) == 4 else []
    groups += [objective.metrics_variables]
    pairs = list(zip(tree.flatten(groups), tree.flatten(given), strict=True))
    if objective.calls_python:  # the user's code may use Keras, so it must not run in a scope
        for variable, value in pairs:
            variable.assign(value)
        return step(data), tuple([variable.value for variable in group] for group in groups)
    logs, values = _with_values({id(v): value for v, value in pairs}, lambda: step(data))
    return logs, tuple([values[id(variable)] for variable in group] for group in groups)


def value_and_grad(
    loss: Callable[[], tuple[Tensor, Tree]], variables: Sequence[keras.Variable]
) -> tuple[Tree, list[Tensor]]:
    scope = get_stateless_scope()
    outer = scope.state_mapping if scope else {}

    def pure(weights: list[Tensor]) -> tuple[Tensor, Tree]:
        before = outer | dict(zip(map(id, variables), weights, strict=True))
        (value, logs), after = _with_values(before, loss)
        return value, (logs, {key: new for key, new in after.items() if new is not before.get(key)})

    gradients, (logs, assigned) = jax.grad(pure, has_aux=True)([v.value for v in variables])
    outer.update(assigned)
    return logs, gradients


def gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    return jax.grad(function)(at)


def run_if(condition: Tensor, action: Callable[[], None]) -> None:
    values = get_stateless_scope().state_mapping
    values.update(
        jax.lax.cond(condition, lambda: _with_values(values, action)[1], lambda: dict(values))
    )


def fused(
    function: Callable[..., Tree], variables: Sequence[keras.Variable]
) -> Callable[..., Tree]:
    return function


def compiled(
    function: Callable[..., Tree], variables: Sequence[keras.Variable], free_axes: int = 1
) -> Callable[..., Tree]:
    @jax.jit
    def pure(held: list[Tensor], *arrays: Tree) -> Tree:
        before = dict(zip(map(id, variables), held, strict=True))
        result, after = _with_values(before, lambda: function(*arrays))
        pairs = enumerate(map(id, variables))
        return result, {at: after[key] for at, key in pairs if after[key] is not before[key]}

    def call(*arrays: Tree) -> Tree:
        # Every device holds a whole copy, so each process computes alone on its first one.
        result, assigned = pure([v.value.addressable_data(0) for v in variables], *arrays)
        for place, value in assigned.items():
            variables[place].assign(value)
        return tree.map_structure(np.asarray, result)

    return call


def without_gradients() -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def rows(needed: Tensor, multiple: int = 1) -> AllRows:
    return AllRows()


def longest(lengths: Tensor, time: int) -> int:
    return time


def growing(tensor: Tensor, axis: int, room: int) -> Tensor:
    return padded_in_front(tensor, axis, room)


def add_bias(values: Tensor, bias: Tensor) -> Tensor:
    return values + keras.ops.convert_to_tensor(bias)


def gelu(values: Tensor, approximate: bool) -> Tensor:
    return jax.nn.gelu(values, approximate)


def matmul_transposed(left: Tensor, right: Tensor) -> Tensor:
    return left @ right.swapaxes(-1, -2)


def scan(
    step: Callable[[Tree, Tensor], tuple[Tree, Tensor]],
    state: Tree,
    inputs: Tensor,
    lengths: Tensor,
) -> Tensor:
    return jax.lax.scan(step, state, inputs.swapaxes(0, 1))[1].swapaxes(0, 1)
