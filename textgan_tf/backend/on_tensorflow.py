"""TensorFlow. On a CPU it runs without XLA, so that shapes may shrink to skip padding."""

import contextlib
import contextvars
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from textgan_tf.backend import Tensor, Tree
from textgan_tf.backend.common import AllRows, cpu_has_bfloat16, padded_in_front
from textgan_tf.errors import UserError

_GPUS = tf.config.list_physical_devices("GPU")
# oneDNN builds a kernel for each shape it meets, so row counts are rounded up.
_ROWS_PER_STEP = 16
_WORTH_FUSING = 500_000
_BYTES_PER_FEED = 2**17
_NEEDS_GRADIENTS = contextvars.ContextVar("needs_gradients", default=True)
tf.get_logger().setLevel("ERROR")


def describe() -> str:
    device = _gpu_details().get("device_name", "GPU") if _GPUS else "CPU"
    return f"TensorFlow {tf.__version__} on {device}"


def gains_from_bfloat16() -> bool:
    if _GPUS:
        return bool(_gpu_details().get("compute_capability", (0,))[0] >= 8)
    return cpu_has_bfloat16()


def _gpu_details() -> dict[str, Any]:
    return dict(tf.config.experimental.get_device_details(_GPUS[0]))


def uses_xla() -> bool:
    return bool(_GPUS)


def distribute(coordinator: str | None, processes: int, process_id: int, alone: bool) -> int:
    if processes > 1:
        raise UserError("training on several hosts needs --backend jax")
    return 1


def highest(number: int) -> int:
    """The highest of the numbers that all the processes give."""
    return number


def feed(batches: Iterator[Tree]) -> tf.data.Dataset:
    """Endless batches of one shape, for `fit`. Small ones cross from Python several at a time."""
    first = next(batches)
    size = sum(array.nbytes for array in tree.flatten(first))
    count, batches = min(_BYTES_PER_FEED // size + 1, 16), itertools.chain([first], batches)

    def stacks() -> Iterator[Tree]:
        while True:
            yield tree.map_structure(
                lambda *each: np.stack(each), *itertools.islice(batches, count)
            )

    specs = tree.map_structure(lambda a: tf.TensorSpec((None, None, *a.shape[1:]), a.dtype), first)
    return tf.data.Dataset.from_generator(stacks, output_signature=specs).unbatch().prefetch(count)


def run_step(objective: keras.Model, step: Callable[[Tree], Tree], data: Tree) -> Tree:
    """Run a stateful `train_step` or `test_step` on what this backend's `fit` passes to it."""
    return step(data)


def value_and_grad(
    loss: Callable[[], tuple[Tensor, Tree]], variables: Sequence[keras.Variable]
) -> tuple[Tree, list[Tensor]]:
    """Run `loss`, which returns (loss, logs); give the logs and the gradients."""
    weights = [variable.value for variable in variables]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(weights)
        value, logs = loss()
    gradients = tape.gradient(value, weights, unconnected_gradients="zero")
    # Sparse gradients hold a repeated token twice, which would make the clipped norm wrong.
    return logs, [tf.convert_to_tensor(gradient) for gradient in gradients]


def gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(at := tf.convert_to_tensor(at))
        value = function(at)
    return tape.gradient(value, at)


def run_if(condition: Tensor, action: Callable[[], None]) -> None:
    """Run `action`, which assigns variables, only when `condition` holds."""
    tf.cond(condition, action, lambda: None)


def fused(
    function: Callable[..., Tree], variables: Sequence[keras.Variable]
) -> Callable[..., Tree]:
    """Compile element-wise code on `variables` into few passes, if they are large enough to pay."""
    if sum(math.prod(variable.shape) for variable in variables) < _WORTH_FUSING:
        return function
    return tf.function(function, jit_compile=True, autograph=False)


def compiled(
    function: Callable[..., Tree], variables: Sequence[keras.Variable], free_axes: int = 1
) -> Callable[..., Tree]:
    """Compile a function of NumPy arrays that reads, and may assign, `variables`.

    The first `free_axes` of each array may differ from call to call.
    """
    traced = None

    def call(*arrays: Tree) -> Tree:
        nonlocal traced
        if traced is None:
            specs = tree.map_structure(
                lambda a: tf.TensorSpec(
                    [None if axis < free_axes else n for axis, n in enumerate(a.shape)], a.dtype
                ),
                arrays,
            )
            traced = tf.function(function, specs, jit_compile=uses_xla(), autograph=False)
        return tree.map_structure(lambda tensor: tensor.numpy(), traced(*arrays))

    return call


@contextlib.contextmanager
def without_gradients() -> Iterator[None]:
    """For code that is never differentiated. Custom gradients are slow to trace, and a SavedModel
    warns about them at every load."""
    token = _NEEDS_GRADIENTS.set(False)
    try:
        yield
    finally:
        _NEEDS_GRADIENTS.reset(token)


class _SomeRows:
    """Rows picked by distinct indices. Both directions are gathers, and so are the gradients."""

    def __init__(self, indices: Tensor, total: Tensor) -> None:
        count = tf.size(indices)
        self.indices = indices
        self.places = tf.tensor_scatter_nd_update(
            tf.fill([total], count), indices[:, None], tf.range(count)
        )

    def take(self, full: Tensor) -> Tensor:
        if not (tf.as_dtype(full.dtype).is_floating and _NEEDS_GRADIENTS.get()):
            return tf.gather(full, self.indices)

        def backward(gradient: Tensor) -> Tensor:
            # A sum of very many gradients arrives without its shape.
            return self._spread(tf.ensure_shape(gradient, (None, *full.shape[1:])))

        return tf.custom_gradient(lambda x: (tf.gather(x, self.indices), backward))(full)

    def restore(self, taken: Tensor, fill: float = 0) -> Tensor:
        if not (taken.dtype.is_floating and _NEEDS_GRADIENTS.get()):
            return self._spread(taken, fill)
        return tf.custom_gradient(lambda x: (self._spread(x, fill), self.take))(taken)

    def then(self, fewer: "_SomeRows") -> "_SomeRows":
        return _SomeRows(fewer.take(self.indices), tf.size(self.places))

    def _spread(self, taken: Tensor, fill: float = 0) -> Tensor:
        filler = tf.fill([1, *taken.shape[1:]], tf.constant(fill, taken.dtype))
        return tf.gather(tf.concat([taken, filler], 0), self.places)


def _shapes_are_static() -> bool:
    return tf.__internal__.get_enclosing_xla_context() is not None


def _round_up(count: Tensor, multiple: int, limit: Tensor) -> Tensor:
    return tf.minimum(tf.maximum(-(-count // multiple), 1) * multiple, limit)


def rows(needed: Tensor, multiple: int = _ROWS_PER_STEP) -> AllRows | _SomeRows:
    """Select the needed rows, in order, followed by some or all of the others."""
    if _shapes_are_static():
        return AllRows()
    total = tf.size(needed)
    others, chosen = tf.dynamic_partition(tf.range(total), tf.cast(needed, tf.int32), 2)
    count = _round_up(tf.size(chosen), multiple, total)
    if needed.shape[0] is not None:
        # Adds 0. Grappler would fold a constant count into a loop whose rows then shrink.
        count += tf.random.uniform((), 0, 1, tf.int32)
    return _SomeRows(tf.concat([chosen, others], 0)[:count], total)


def longest(lengths: Tensor, time: int) -> Tensor:
    """How many of a batch's `time` columns to compute: those in use, where shapes may shrink."""
    return time if _shapes_are_static() else _round_up(tf.reduce_max(lengths), 2, time)


def growing(tensor: Tensor, axis: int, room: int) -> Tensor:
    """`tensor` for a loop that lengthens its `axis`; where none may, padded in front to `room`."""
    if _shapes_are_static():
        return padded_in_front(tensor, axis, room)
    shape = [None if place == axis else size for place, size in enumerate(tensor.shape)]
    return tf.compat.v1.placeholder_with_default(tensor, shape)


# `keras.ops` has these three only in forms that oneDNN does not fuse with a product.
def add_bias(values: Tensor, bias: Tensor) -> Tensor:
    return tf.nn.bias_add(values, bias)


def gelu(values: Tensor, approximate: bool) -> Tensor:
    return tf.nn.gelu(values, approximate)


def matmul_transposed(left: Tensor, right: Tensor) -> Tensor:
    return tf.matmul(left, right, transpose_b=True)


def scan(
    step: Callable[[Tree, Tensor], tuple[Tree, Tensor]],
    state: Tree,
    inputs: Tensor,
    lengths: Tensor,
) -> Tensor:
    """Run `step` along axis 1 of `inputs`. Outputs past a row's length are arbitrary."""
    width = inputs.shape[1]
    if _shapes_are_static():
        by_time = tf.TensorArray(inputs.dtype, width).unstack(keras.ops.moveaxis(inputs, 1, 0))
        return keras.ops.moveaxis(_loop(step, state, by_time, width).stack(), 0, 1)

    # With the longest rows first, each step works on a prefix of the batch.
    batch = tf.size(lengths)
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)
    times = tf.range(tf.maximum(tf.reduce_max(lengths), 1))
    running = tf.reduce_sum(tf.cast(lengths > times[:, None], tf.int32), 1)
    sizes = _round_up(running, _ROWS_PER_STEP, batch)
    cells = tf.boolean_mask(order * width + times[:, None], tf.sequence_mask(sizes, batch))
    packing = _SomeRows(cells, batch * width)

    def shrinking_step(state: Tree, given: Tensor) -> tuple[Tree, Tensor]:
        # A split, not a slice: its gradient is a plain copy.
        cut = [tf.shape(given)[0], -1]
        return step(tree.map_structure(lambda part: tf.split(part, cut)[0], state), given)

    by_time = tf.TensorArray(
        inputs.dtype,
        tf.size(times),
        element_shape=(None, *inputs.shape[2:]),
        infer_shape=False,
        clear_after_read=False,
    ).split(packing.take(tf.reshape(inputs, (-1, *inputs.shape[2:]))), sizes)
    state = tree.map_structure(_SomeRows(order, batch).take, state)
    outputs = packing.restore(_loop(shrinking_step, state, by_time, tf.size(times)).concat())
    return tf.reshape(outputs, (batch, width, *outputs.shape[1:]))


def _loop(
    step: Callable[[Tree, Tensor], tuple[Tree, Tensor]], state: Tree, inputs: Any, steps: Tensor
) -> Any:
    def body(time: Tensor, state: Tree, outputs: Any) -> Tree:
        state, output = step(state, inputs.read(time))
        return time + 1, state, outputs.write(time, output)

    example = tf.stop_gradient(step(state, inputs.read(0))[1])  # only its type is used
    shape = example.shape if _shapes_are_static() else (None, *example.shape[1:])
    outputs = tf.TensorArray(example.dtype, steps, element_shape=shape, infer_shape=False)
    if not _shapes_are_static() and not tf.executing_eagerly():
        state = tree.map_structure(
            lambda part: tf.compat.v1.placeholder_with_default(part, (None, *part.shape[1:])), state
        )
    return tf.while_loop(
        lambda time, *_: time < steps, body, (0, state, outputs), maximum_iterations=steps
    )[2]
