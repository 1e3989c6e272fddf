"""Random Transformers in Hugging Face's format, small enough to make in a moment."""

import json

import numpy as np
import tokenizers
from safetensors.numpy import save_file
from support import toy_sentences

WIDTH, LAYERS, HEADS, WIDE, POSITIONS = 32, 2, 4, 128, 64


def write_model(folder, family):
    folder.mkdir()
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    text = toy_sentences(300)
    tokenizer.train_from_iterator(text, 380, show_progress=False, special_tokens=["<|end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    config, shapes = {"gpt2": _gpt2, "llama": _llama, "bert": _bert}[family](
        words := tokenizer.get_vocab_size()
    )
    config |= {"model_type": family, "vocab_size": words, "bos_token_id": 0, "eos_token_id": 0}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    rng = np.random.default_rng(0)
    weights = {
        name: rng.normal(len(shape) == 1 and name.endswith("weight"), 0.1, shape).astype("f4")
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    return folder


def _with_biases(layers, axis):
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    return shapes | {f"{name}.bias": (shape[axis],) for name, shape in layers.items()}


def _each_layer(prefix, layers):
    return {f"{prefix}.{n}.{name}": shape for n in range(LAYERS) for name, shape in layers.items()}


def _gpt2(words):
    config = {"n_layer": LAYERS, "n_embd": WIDTH, "n_head": HEADS, "n_positions": POSITIONS}
    block = {"ln_1": (WIDTH,), "ln_2": (WIDTH,), "attn.c_attn": (WIDTH, 3 * WIDTH)}
    block |= {"attn.c_proj": (WIDTH, WIDTH), "mlp.c_fc": (WIDTH, WIDE), "mlp.c_proj": (WIDE, WIDTH)}
    shapes = _with_biases(_each_layer("h", block) | {"ln_f": (WIDTH,)}, -1)
    shapes |= {"wte.weight": (words, WIDTH), "wpe.weight": (POSITIONS, WIDTH)}
    return config | {"layer_norm_epsilon": 1e-5, "resid_pdrop": 0.1}, shapes


_SIZES = {
    "num_hidden_layers": LAYERS,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "intermediate_size": WIDE,
    "max_position_embeddings": POSITIONS,
}


def _llama(words):
    config = {"num_key_value_heads": HEADS // 2, "rms_norm_eps": 1e-5, "rope_theta": 100}
    block = {f"self_attn.{name}_proj": (WIDTH // (1 + (name in "kv")), WIDTH) for name in "qkvo"}
    block |= {"mlp.gate_proj": (WIDE, WIDTH), "mlp.up_proj": (WIDE, WIDTH)}
    block |= {"mlp.down_proj": (WIDTH, WIDE), "input_layernorm": (WIDTH,)}
    layers = _each_layer("model.layers", block | {"post_attention_layernorm": (WIDTH,)})
    layers |= {"model.norm": (WIDTH,), "model.embed_tokens": (words, WIDTH)}
    layers["lm_head"] = (words, WIDTH)
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    return _SIZES | config | {"tie_word_embeddings": False}, shapes


def _bert(words):
    square = (WIDTH, WIDTH)
    block = {f"attention.self.{name}": square for name in ("query", "key", "value")}
    block |= {"attention.output.dense": square, "attention.output.LayerNorm": (WIDTH,)}
    block |= {"intermediate.dense": (WIDE, WIDTH), "output.dense": (WIDTH, WIDE)}
    layers = _each_layer("encoder.layer", block | {"output.LayerNorm": (WIDTH,)})
    shapes = _with_biases(layers | {"embeddings.LayerNorm": (WIDTH,), "pooler.dense": square}, 0)
    for name, rows in (("word", words), ("position", POSITIONS), ("token_type", 2)):
        shapes[f"embeddings.{name}_embeddings.weight"] = (rows, WIDTH)
    return _SIZES | {"layer_norm_eps": 1e-12}, shapes
