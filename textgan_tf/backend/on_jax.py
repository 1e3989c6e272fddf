"""JAX. Stateful Keras code runs inside a `StatelessScope`; see `on_tensorflow` for meanings."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import keras
import numpy as np
from keras import tree
from keras.src.backend.common.stateless_scope import get_stateless_scope

from textgan_tf.backend import Tensor, Tree
from textgan_tf.backend.common import AllRows, cpu_has_bfloat16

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


def can_compile_host_calls() -> bool:
    return True


def distribute(coordinator: str | None, processes: int, process_id: int, alone: bool) -> int:
    """Share each batch between all the devices of all the processes; return their number.

    A step that calls the host runs `alone`: several devices would wait on each other for ever.
    """
    if alone:
        keras.distribution.set_distribution(None)
        return 1
    if processes > 1:
        keras.distribution.initialize(coordinator, processes, process_id)
    if jax.device_count() > 1:
        keras.distribution.set_distribution(
            keras.distribution.DataParallel(auto_shard_dataset=False)
        )
    return jax.device_count()


def _with_values(values: Values, function: Callable[[], Any]) -> tuple[Any, Values]:
    """Run `function` with variables holding `values`; also return what they hold afterwards."""
    with keras.StatelessScope() as scope:
        scope.state_mapping.update(values)
        return function(), scope.state_mapping


def feed(batches: Iterator[Tree]) -> Iterator[Tree]:
    return batches


def train_step(objective: keras.Model, state: Tree, data: Tree) -> Tree:
    groups = (
        objective.trainable_variables,
        objective.non_trainable_variables,
        objective.optimizer.variables,
        objective.metrics_variables,
    )
    values = {
        id(variable): value
        for group, held in zip(groups, state, strict=True)
        for variable, value in zip(group, held, strict=True)
    }
    logs, values = _with_values(values, lambda: objective.update(data[0]))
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
    function: Callable[..., Tree], variables: Sequence[keras.Variable]
) -> Callable[..., Tree]:
    @jax.jit
    def pure(held: list[Tensor], *arrays: Tree) -> Tree:
        values = dict(zip(map(id, variables), held, strict=True))
        return _with_values(values, lambda: function(*arrays))[0]

    def call(*arrays: Tree) -> Tree:
        # Every device holds a whole copy, so each process computes alone on its first one.
        held = [variable.value.addressable_data(0) for variable in variables]
        return tree.map_structure(np.asarray, pure(held, *arrays))

    return call


def rows(needed: Tensor, multiple: int = 1) -> AllRows:
    return AllRows()


def scan(
    step: Callable[[Tree, Tensor], tuple[Tree, Tensor]],
    state: Tree,
    inputs: Tensor,
    lengths: Tensor,
) -> Tensor:
    return jax.lax.scan(step, state, inputs.swapaxes(0, 1))[1].swapaxes(0, 1)


def call_host(function: Callable[[np.ndarray], np.ndarray], tokens: Tensor) -> Tensor:
    result = jax.ShapeDtypeStruct(tokens.shape[:1], np.float32)
    return jax.pure_callback(lambda rows: function(np.asarray(rows)), result, tokens)
