"""A model as a SavedModel. This gathers its graphs and tables; the backend writes them."""

from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data import END
from textgan_tf.data.labels import Labels
from textgan_tf.data.tokenizers.portable import reading_rules, writing_rules
from textgan_tf.data.vocabulary import CUT_SHORT, Vocabulary
from textgan_tf.decoding.choose import draw
from textgan_tf.decoding.sampling import best_word, write
from textgan_tf.errors import UserError
from textgan_tf.storage import atomic_folder


def export(path: Path, networks: Networks, vocabulary: Vocabulary, temperature: float) -> None:
    """`temperature` is that of the export's `generate` and `rewrite`; 0 is argmax."""
    if backend.default() != "tensorflow":
        raise UserError("a SavedModel is written by TensorFlow; use --backend tensorflow")
    is_taken = path.exists() and (not path.is_dir() or any(path.iterdir()))
    if is_taken and {file.name for file in path.glob("*")} != _SAVED_MODEL:
        raise UserError(f"{path} holds other files; choose a new path for --export")
    from textgan_tf.backend.saved_model import Graphs, write_saved_model

    generator, prior, labels = networks["generator"], networks["prior"], vocabulary.labels

    def argmax(z: Tensor) -> Tensor:
        no_noise = ops.zeros((ops.shape(z)[0], generator.sequence_length))
        return write(generator.prepared(known_only=True), z, no_noise, best_word)

    def sample(z: Tensor, uniforms: Tensor) -> Tensor:
        if not temperature:
            return argmax(z)
        return write(generator.prepared(known_only=True), z, uniforms, temperature=temperature)

    def draw_codes(noise: Tensor, asked: Tensor) -> Tensor:
        agrees = ops.equal(ops.sum(prior.one_hots * asked, axis=1), ops.sum(asked))
        weights = ops.where(agrees, prior.label_shares.astype("f4"), 0.0) + 0 * noise[:, :1]
        return prior(noise, draw(weights, noise[:, 0])[0])

    def encode(tokens: Tensor, asked: Tensor) -> Tensor:
        if "reader" in networks:
            return networks["reader"](tokens)
        z = networks["encoder"](tokens)
        if not labels:
            return z
        own = networks["classifier"](tokens) if "classifier" in networks else labels.mean_one_hot()
        return ops.concatenate([z, labels.layout.fill_in(asked[None], own + 0 * z[:, :1])], 1)

    reading = vocabulary.inputs or vocabulary
    can_read = "reader" in networks or "encoder" in networks
    graphs = Graphs(
        variables=[v for network in networks.values() for v in network.variables],
        end=END,
        cut_short=CUT_SHORT,
        writing=writing_rules(vocabulary.tokenizer),
        reading=reading_rules(reading.tokenizer) if can_read else None,
        labels=_label_rows(labels),
        sizes=(
            prior.noise_size,
            prior.latent_size,
            reading.sequence_length,
            generator.sequence_length,
        ),
        argmax=argmax,
        sample=sample,
        draw_codes=None if vocabulary.inputs else draw_codes,
        encode=encode,
    )
    with atomic_folder(path) as partial:
        write_saved_model(partial, graphs)


_SAVED_MODEL = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def _label_rows(labels: Labels) -> dict[str, Any]:
    """The one-hot row of each way to name a label, in lower case."""
    values = [value for values in labels.values.values() for value in values]
    names = [f"{name}={value}" for name, values in labels.values.items() for value in values]
    names += [value for value in values if values.count(value) == 1]
    rows = {name.lower(): labels.layout.one_hot(labels.parse(name)[None])[0] for name in names}
    return {"": np.zeros(labels.layout.width, np.float32)} | rows
