"""Writes a SavedModel whose functions take and return strings, with core TensorFlow ops alone."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from textgan_tf.backend import Tensor
from textgan_tf.backend.on_tensorflow import without_gradients


class Graphs(NamedTuple):
    """A model, as functions of tensors and tables of strings."""

    variables: list[Any]
    end: int  # the end token's id
    cut_short: str  # ends a sentence that has no end token
    writing: Any  # see `data.tokenizers.portable`
    reading: Any  # None if the model reads no sentences
    labels: Mapping[str, np.ndarray]  # one-hot rows, by name
    sizes: tuple[int, int, int, int]  # of the prior's noise, of z, and of sentences in and out
    argmax: Callable[..., Tensor]  # z to tokens
    sample: Callable[..., Tensor]  # z and uniforms to tokens, in the model's own way
    draw_codes: Callable[..., Tensor] | None  # noise and labels to z
    encode: Callable[..., Tensor]  # tokens and labels to z


def write_saved_model(path: Path, graphs: Graphs) -> None:
    module, (noise_size, latent_size, input_length, length) = tf.Module(), graphs.sizes
    module.weights = [variable.value for variable in graphs.variables]
    module.label_places = _table({name: place for place, name in enumerate(graphs.labels)}, -1)
    if graphs.reading:
        module.pieces = piece_table(graphs.reading)

    def asked_labels(label: Tensor) -> Tensor:
        names = tf.strings.lower(tf.strings.strip(tf.reshape(label, [-1])), "utf-8")
        places = module.label_places.lookup(names)
        known = ", ".join(filter(None, graphs.labels)) or "nothing: this model has no labels"
        check = tf.debugging.Assert(tf.reduce_all(places >= 0), [f"a label must be one of {known}"])
        with tf.control_dependencies([check]):
            return tf.reduce_sum(tf.gather(np.stack(list(graphs.labels.values())), places), 0)

    def decode(codes: Tensor) -> Tensor:
        return to_strings(graphs.argmax(codes), graphs)

    def generate(n: Tensor, seed: Tensor, label: Tensor = "") -> Tensor:
        assert graphs.draw_codes
        count = n + n // 4 + 8  # spares, for the sentences that hit the length limit
        noise = tf.random.stateless_uniform([count, noise_size + length], [seed, 0])
        z = graphs.draw_codes(noise[:, :noise_size], asked_labels(label))
        tokens = graphs.sample(z, noise[:, noise_size:])
        is_cut = tf.cast(tf.reduce_all(tokens != graphs.end, 1), tf.int32)
        return to_strings(tf.gather(tokens, tf.argsort(is_cut, stable=True)[:n]), graphs)

    def rewrite(sentences: Tensor, label: Tensor = "") -> Tensor:
        tokens = to_tokens(sentences, graphs, module.pieces, input_length)
        uniforms = tf.random.stateless_uniform([tf.shape(tokens)[0], length], [0, 0])
        lines = to_strings(
            graphs.sample(graphs.encode(tokens, asked_labels(label)), uniforms), graphs
        )
        return tf.where(tokens[:, 0] == graphs.end, "", lines)

    number, names = tf.TensorSpec((), tf.int32), tf.TensorSpec(None, tf.string)
    functions: dict[Callable[..., Tensor], list[Any]] = {}
    if graphs.draw_codes:
        functions[generate] = [number, number, names]
        functions[decode] = [tf.TensorSpec((None, latent_size), tf.float32)]
    if graphs.reading:
        functions[rewrite] = [tf.TensorSpec((None,), tf.string), names]
    signatures = {}
    for function, specs in functions.items():
        signatures[function.__name__] = tf.function(function, specs, autograph=False)
        setattr(module, function.__name__, signatures[function.__name__])
    signatures["serving_default"] = next(iter(signatures.values()))
    with without_gradients():
        tf.saved_model.save(module, str(path), signatures)


def piece_table(reading: Any) -> Any:
    """A table's values are scalars, so each piece's ids are one string."""
    return _table({piece: " ".join(map(str, ids)) for piece, ids in reading.ids.items()}, "")


def _table(values: Mapping[str, Any], default: Any) -> Any:
    pairs = tf.lookup.KeyValueTensorInitializer(list(values), list(values.values()))
    return tf.lookup.StaticHashTable(pairs, default)


def _rewritten(strings: Tensor, rules: list[tuple[str, str]]) -> Tensor:
    for pattern, replacement in rules:
        strings = tf.strings.regex_replace(strings, pattern, replacement)
    return strings


def to_strings(tokens: Tensor, graphs: Graphs) -> Tensor:
    writing, ids = graphs.writing, tokens[:, :-1]
    asked = tf.pad(tf.gather(writing.styles, ids[:, 1:]), [(0, 0), (0, 1)])
    counted = tf.gather(writing.counted.astype(np.int32), ids)
    is_opening = tf.cast(tf.cumsum(counted, 1) % writing.period == 1, tf.int32) * counted
    cells = tf.gather_nd(
        writing.written.tolist(), tf.stack([ids, tf.where(asked > 0, asked, is_opening)], 2)
    )
    # Byte pairs may leave a character unfinished.
    lines = tf.strings.unicode_transcode(
        tf.strings.reduce_join(cells, 1), "UTF-8", "UTF-8", "ignore"
    )
    lines = _rewritten(lines, writing.rules)
    return lines + tf.where(tf.reduce_any(tokens == graphs.end, 1), "", graphs.cut_short)


def to_tokens(sentences: Tensor, graphs: Graphs, table: Any, length: int) -> Tensor:
    reading, lowered = graphs.reading, tf.strings.lower(sentences, "utf-8")
    pieces = tf.strings.split(
        _rewritten(lowered if reading.lowercase else sentences, reading.rules)
    )
    typed = pieces.flat_values
    found = table.lookup(typed)
    for rule in reading.fallbacks:
        typed = _rewritten(typed if reading.keep_case else tf.strings.lower(typed, "utf-8"), [rule])
        found = tf.where(found == "", table.lookup(typed), found)
    numbers = tf.strings.split(tf.where(found == "", str(reading.unknown), found))
    ids = pieces.with_flat_values(tf.strings.to_number(numbers, tf.int32)).merge_dims(1, 2)
    is_optional = tf.gather(reading.optional, ids.flat_values)
    is_hasty = tf.gather(lowered == sentences, ids.value_rowids())
    ids = tf.ragged.boolean_mask(ids, ids.with_flat_values(~(is_optional & is_hasty)))[
        :, : length - 1
    ]
    ends = tf.fill([tf.size(sentences), 1], graphs.end)
    return tf.concat([ids, ends], 1).to_tensor(shape=(None, length))
