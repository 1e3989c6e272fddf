"""A pretrained model's weights, loaded by keras-nlp and put into a `Transformer`."""

from typing import Any, NamedTuple

import numpy as np

from textgan_tf import backend
from textgan_tf.data.hub import Pretrained
from textgan_tf.errors import UserError
from textgan_tf.networks.pretrained.transformer import MOST_POSITIONS, Transformer

_BACKBONES = {"gpt2": "GPT2Backbone", "llama": "Llama3Backbone", "bert": "BertBackbone"}
# Each of our layers, and those of keras-nlp's that lie side by side in it.
_DENSE = {
    "attention_in": ("query", "key", "value"),
    "attention_out": ("attention_output",),
    "up": ("feedforward_gate_dense", "feedforward_intermediate_dense"),
    "down": ("feedforward_output_dense",),
}
_NORMS = {"attention_norm": "self_attention_layer", "feed_forward_norm": "feedforward_layer"}


class WordVectors(NamedTuple):
    """Each is (the model's vocabulary, width)."""

    inputs: np.ndarray
    outputs: np.ndarray


def backbone_of(model: Pretrained, layers: int) -> Any:
    """keras-nlp's own model, cut to its first `layers`."""
    shape = model.architecture
    kind = getattr(backend.text_library("keras_nlp", model.name).models, _BACKBONES[shape.family])
    options = {"layer_norm_epsilon": shape.epsilon} if shape.family == "llama" else {}
    try:
        return kind.from_preset(str(model.folder), num_layers=layers, dtype="float32", **options)
    except Exception as error:  # safetensors has a class of its own
        if backend.is_out_of_memory(error):
            raise
        problem = str(error).strip().partition("\n")[0]
        raise UserError(f"cannot load the weights in {model.folder}: {problem}") from error


def load_into(transformer: Transformer, model: Pretrained) -> WordVectors:
    """Give `transformer` the model's weights, and return those that it has no place for."""
    backbone = backbone_of(model, len(transformer.blocks))
    for block, theirs in zip(transformer.blocks, backbone.transformer_layers, strict=True):
        weights = {tuple(v.path.split("/")[-2:]): v.numpy() for v in theirs.weights}
        for part, sources in _DENSE.items():
            for ours in getattr(block, part).weights:
                found = (weights[key] for s in sources if (key := (s, ours.name)) in weights)
                ours.assign(np.concatenate([w.reshape(*ours.shape[:-1], -1) for w in found], -1))
        for part, start in _NORMS.items():
            found = (w for (layer, _), w in weights.items() if layer.startswith(start))
            getattr(block, part).set_weights(list(found))
    is_bert = not transformer.shape.is_causal
    norm = backbone.embeddings_layer_norm if is_bert else backbone.layer_norm
    transformer.norm.set_weights(norm.get_weights())
    if not transformer.shape.rotary_base:
        positions = backbone.position_embedding.get_weights()[0][:MOST_POSITIONS]
        segment = backbone.segment_embedding.get_weights()[0][0] if is_bert else 0
        transformer.positions.assign(positions + segment)
    table, *untied = backbone.token_embedding.get_weights()
    return WordVectors(table, untied[0].T if untied else table)
