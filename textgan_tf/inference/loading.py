"""`load`: a run folder as a model."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from textgan_tf import backend as backends
from textgan_tf.console import say
from textgan_tf.errors import UserError
from textgan_tf.inference.arguments import as_path
from textgan_tf.runs.folder import WEIGHTS, RunFolder
from textgan_tf.runs.weights import named_variables, restore

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel


def load(
    path: str | os.PathLike[str], backend: str | None = None, precision: str | None = None
) -> "TextModel":
    """Open a run folder.

    Args:
        path: The folder.
        backend: "tensorflow" or "jax", whichever one trained it.
        precision: "float32" or "bfloat16"; as in training, unless given.
    """
    folder = RunFolder(as_path("run", path), writable=False)
    record = folder.read_record()
    if not folder.has(WEIGHTS):
        raise UserError(f"{path} has no {WEIGHTS} yet; finish it with --resume {path}")
    if precision:
        record = replace(record, config=replace(record.config, precision=precision))  # type: ignore[arg-type]
    state, arrays = folder.state(WEIGHTS), folder.arrays(WEIGHTS)
    backends.start(backend)
    from textgan_tf.inference.model import TextModel, build_networks

    model = TextModel(record, folder.hashes(), build_networks(record))
    restore(named_variables(model.networks), arrays)
    model.stages, model.folder = state["stages"], folder
    if not state["finished"]:
        after = ", ".join(model.stages) or "no training of its own"
        say(f"{path} is unfinished: this is the model after {after}")
    return model
