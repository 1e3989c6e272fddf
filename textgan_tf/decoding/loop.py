"""The loop that writes sentences a word at a time, dropping the rows that have ended."""

from collections.abc import Callable

from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree

# (time, row-wise state) -> (new state, outputs, which rows go on)
Step = Callable[[Tensor, Tree], tuple[Tree, Tree, Tensor]]


def unroll(step: Step, state: Tree, alive: Tensor, blank: Tree) -> Tree:
    """Fill `blank`, zeros of shape (batch, time, ...), with each row's outputs until it ends."""
    length = tree.flatten(blank)[0].shape[1]

    def running(row_wise: Tree, alive: Tensor) -> Tree:
        return tree.map_structure(backend.rows(alive).take, (*row_wise, alive))

    def body(time: Tensor, row_wise: Tree, written: Tree) -> Tree:
        state, places, alive = row_wise
        state, outputs, go_on = step(time, state)
        cells = ops.stack([places, ops.zeros_like(places) + time], axis=1)

        def write(buffer: Tensor, output: Tensor) -> Tensor:
            mask = ops.reshape(ops.cast(alive, output.dtype), (-1,) + (1,) * (output.ndim - 1))
            return ops.scatter_update(buffer, cells, output * mask)

        written = tree.map_structure(write, written, outputs)
        return time + 1, running((state, places), ops.logical_and(alive, go_on)), written

    def unfinished(time: Tensor, row_wise: Tree, written: Tree) -> Tensor:
        return ops.logical_and(time < length, ops.any(row_wise[-1]))

    places = ops.arange(ops.shape(alive)[0], dtype="int32")
    with backend.without_gradients():
        first = (ops.zeros((), "int32"), running((state, places), alive), blank)
        return ops.while_loop(unfinished, body, first)[2]
