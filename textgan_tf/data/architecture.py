"""A pretrained Transformer's shape, in plain numbers, so that a run folder can hold it."""

from dataclasses import dataclass
from typing import Any, Literal

from textgan_tf.errors import UserError

# The settings of each family that keras-nlp and `networks.pretrained` take for granted.
_ASSUMED: dict[str, dict[str, Any]] = {
    "gpt2": {
        "activation_function": "gelu_new",
        "scale_attn_by_inverse_layer_idx": False,
        "scale_attn_weights": True,
        "tie_word_embeddings": True,
    },
    "llama": {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False, "rope_scaling": 0},
    "bert": {"hidden_act": "gelu", "position_embedding_type": "absolute"},
}
# Our name for each of a family's settings.
_SIZES = {
    "layers": "num_hidden_layers",
    "width": "hidden_size",
    "heads": "num_attention_heads",
    "feed_forward": "intermediate_size",
    "positions": "max_position_embeddings",
}
_NAMES = {
    "gpt2": {"layers": "n_layer", "width": "n_embd", "heads": "n_head", "positions": "n_positions"}
    | {"epsilon": "layer_norm_epsilon"},
    "llama": _SIZES | {"epsilon": "rms_norm_eps", "tied": "tie_word_embeddings"},
    "bert": _SIZES | {"epsilon": "layer_norm_eps"},
}


@dataclass(frozen=True)
class Architecture:
    family: Literal["gpt2", "llama", "bert"]
    layers: int
    width: int
    heads: int
    key_heads: int  # fewer than `heads` where they share keys and values
    feed_forward: int
    positions: int
    epsilon: float
    rotary_base: float = 0.0
    tied: bool = True  # whether its output layer is its word vectors
    start: int = 0  # the ids of the tokens that begin and end a text
    end: int = 0

    @property
    def is_causal(self) -> bool:
        return self.family != "bert"

    @classmethod
    def from_hugging_face(cls, config: dict[str, Any]) -> "Architecture":
        """From a model's `config.json`."""
        family = config["model_type"]
        for name, usual in _ASSUMED[family].items():
            if (config.get(name, usual) or 0) != usual:
                raise UserError(f"a {family} model with {name} = {config[name]} is not supported")
        ends = config.get("eos_token_id") or 0
        end = ends[0] if isinstance(ends, list) else ends
        values: dict[str, Any] = {"start": config.get("bos_token_id") or 0, "end": end}
        values |= {ours: config[theirs] for ours, theirs in _NAMES[family].items()}
        if family == "gpt2":
            values["feed_forward"] = config.get("n_inner") or 4 * values["width"]
        if family == "llama":
            values["rotary_base"] = config.get("rope_parameters", config)["rope_theta"]
        return cls(family, key_heads=config.get("num_key_value_heads", values["heads"]), **values)
