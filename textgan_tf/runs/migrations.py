"""Earlier formats to today's. It happens in memory, so opening an old run never changes it.

All but `record` and `checkpoint` are for format 1 alone.
"""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]

_LAYERS = {
    "table": "embedding/embeddings",
    "places": "positions/embeddings",
    "recurrent": "lstm/kernel",
    "asking": "query/kernel",
    "code_gates": "latent_gates",
    "judge_hidden": "class_hidden",
    "judge_output": "class_output",
    "code_hidden": "latent_hidden",
    "code_output": "latent_output",
    "verdict": "logit",
}
_BARE_KERNELS = re.compile(r"window_\d+|(blend_)?projection|coverage|energy|backward|step")
_NOT_TRAINED = ("/bounds", "/means", "/factors", "/moving_mean", "/moving_variance")


def record(described: dict[str, Any], number: int) -> dict[str, Any]:
    """`config.json` of format `number`, with the settings that keep the run as it was."""
    config = dict(described["config"])
    if number < 2:
        config |= {"format_1": True, "lowercase": not config["keep_case"], "equal_shares": True}
    if number < 3 and config.get("compressed_size"):  # one layer, and no stage of its own
        config |= {"compressor_hidden": 0, "compressor_steps": 0}
    if number < 3 and described["preset"] == "paper":
        config["method"] = "paper"
    if number < 4 and described["model"] == "lm":
        config["file_labels"] = False
    elif number < 4 and (config.get("label_column") or config.get("file_labels")):
        config |= {"fewest_per_label": 0, "label_words": False, "label_model": "none"}
    if number < 4 and "game_steps" in config:
        config |= {"frequency_rounds": 0, "kl_weight": 0.0}
    base = {"base": record(described["base"], number)} if "base" in described else {}
    return described | {"config": config} | base


def checkpoint(arrays: Arrays) -> Arrays:
    """Before format 3, SeqGAN kept no logs between steps."""
    return arrays | {"objective/generator_logs": np.zeros(3, np.float32)}


def vocabulary(saved: dict[str, Any]) -> dict[str, Any]:
    """`vocabulary.json`. The run keeps the tokens that it was trained with."""
    tokenizer = {"name": "char", "words": saved["words"], "lowercase": not saved["keep_case"]}
    if saved["tokens"] != "char":
        tokenizer |= {"name": "format1", "tokens": saved["tokens"]}
    inputs = saved.get("inputs")
    return (
        {"mean_length": 0.0}
        | saved
        | {"tokenizer": tokenizer, "inputs": inputs and vocabulary(inputs)}
    )


def weights(arrays: Arrays) -> Arrays:
    """Keys were "network/innermost layer/weight". The numbered "state/" arrays stay as they are."""
    outermost: dict[str, str] = {}
    migrated = {}
    for key, array in arrays.items():
        if key.startswith("state/"):
            migrated[key] = array
            continue
        *lead, layer, name = key.split("/")
        top = outermost.setdefault(lead[-1], layer)
        path = [] if layer == top else [layer]
        if lead[-1] == "prior":  # each steered prior holds the one before it
            depths = range(top.count("steered_") - 1, layer.count("steered_") - 1, -1)
            path = ["steered_" * depth + "prior" for depth in depths]
        if name.startswith("window_"):
            array = array.reshape(int(name.removeprefix("window_")), -1, array.shape[1])
        migrated["/".join([*lead, *path, _weight_name(name)])] = array
    return migrated


def _weight_name(name: str) -> str:
    if _BARE_KERNELS.fullmatch(name):
        return f"{name}/kernel"
    if name != "word_bias" and (parts := re.fullmatch(r"(.+)_(kernel|bias)", name)):
        return f"{_LAYERS.get(parts[1], parts[1])}/{parts[2]}"
    return _LAYERS.get(name, name)


def training_state(
    arrays: Arrays, wanted: Collection[str], players: Mapping[str, Sequence[str]], decay: bool
) -> Arrays:
    """Name a checkpoint's numbered arrays, after `weights` has renamed the others.

    Args:
        arrays: The checkpoint.
        wanted: The keys of the stage's training state today.
        players: The networks that each of its optimizers trains.
        decay: Whether its rates follow a schedule, and so were not saved.
    """
    order = [key for key in arrays if not key.startswith(("state/", "best/"))]
    numbered = (arrays.get(f"state/{place}") for place in itertools.count())
    # First came the objective's own variables, then copies of the generator.
    keys: list[str | None] = [
        k for k in wanted if k.startswith(("objective/disc", "objective/match"))
    ]
    for copy in ("rollout_policy", "reference"):
        copied = (re.sub("^generator/", f"objective/{copy}/", key) for key in order)
        keys += [key for key in copied if key.startswith("objective/") and key in wanted]
    # Then an outer optimizer, and the inner ones as their networks came; an idle one held the rest.
    keys += [None, None]
    owners = {name: player for player, names in players.items() for name in names}
    trained = (key.partition("/")[0] for key in order if not key.endswith(_NOT_TRAINED))
    for player in dict.fromkeys(map(owners.get, trained)):
        if player is None:
            keys += [None, None]
            continue
        keys += [f"optimizer/{player}/iterations", *[None] * (not decay)]
        slots = (
            f"optimizer/{player}/{k}/{slot}" for k in order for slot in ("momentum", "velocity")
        )
        keys += [key for key in slots if key in wanted]
    named = {
        key: array for key, array in zip(keys, numbered, strict=False) if key and array is not None
    }
    for key in named:
        if window := re.search(r"/window_(\d+)/", key):
            named[key] = named[key].reshape(int(window[1]), -1, named[key].shape[-1])
    return arrays | named
