"""The layers of a pretrained Transformer, between its word vectors and its output layer.

They equal keras-nlp's, and are faster on a CPU because they skip the padding.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data.architecture import Architecture
from textgan_tf.networks.base import Network
from textgan_tf.networks.sentences import MASK_VALUE, flatten_time, sequence_mask, take_rows

TOKENS_PER_BLOCK = 32
MOST_POSITIONS = 2050  # the highest --max-length, with a start and an end

# Each layer's keys and values, both (batch, key heads, slots, head size).
Cache = tuple[tuple[Tensor, Tensor], ...]


class Transformer(Network):
    """Maps (batch, time, width) word vectors and (batch,) lengths to states of the same shape.

    Args:
        architecture: The fields of an `Architecture`.
        **options: See `Network`.
    """

    def __init__(
        self, architecture: dict[str, Any], name: str = "transformer", **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.shape = shape = Architecture(**architecture)
        self.head_size, positions = shape.width // shape.heads, min(shape.positions, MOST_POSITIONS)
        if shape.rotary_base:
            half = self.head_size // 2
            angles = np.outer(range(positions), shape.rotary_base ** (-np.arange(half) / half))
            self.turns = np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)
        else:
            self.positions = self.weight("positions", np.zeros((positions, shape.width)))
        self.blocks = [Block(shape, f"block_{number}") for number in range(shape.layers)]
        self.norm = Norm(shape, "norm")  # BERT's comes first, and the others' last
        self._build_shapes_dict = {"vectors_shape": (None, None, shape.width)}  # for `summary`

    def call(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self.read(vectors, lengths, None, self.kernels())[0]

    def compute_output_shape(self, vectors_shape: Any) -> Any:
        return vectors_shape

    def kernels(self) -> tuple["Kernels", ...]:
        return tuple(block.in_precision(self.precision) for block in self.blocks)

    def read(
        self, vectors: Tensor, lengths: Tensor, shifts: Tensor, kernels: Sequence["Kernels"]
    ) -> tuple[Tensor, Cache]:
        """The states, and each layer's keys and values from the first position on.

        `shifts` (batch, layers, width), unless None, are added to each layer's input.
        """
        time = backend.longest(lengths, full := ops.shape(vectors)[1])
        is_text = sequence_mask(lengths, time)  # (batch, time)
        rows = backend.rows(flatten_time(is_text), TOKENS_PER_BLOCK)
        places = ops.arange(time, dtype="int32")
        cells = rows.take(ops.arange(ops.size(is_text), dtype="int32"))  # (tokens,)
        sees = places[:, None] >= places if self.shape.is_causal else is_text[:, None, None, :]
        mask, turn, cache = ops.where(sees, 0.0, MASK_VALUE), self._turn(cells % time), []

        def by_head(packed: Tensor) -> Tensor:
            padded = ops.reshape(rows.restore(packed), (-1, time, *packed.shape[1:]))
            return ops.transpose(padded, (0, 2, 1, 3))  # (batch, heads, time, head size)

        hidden = self._begin(rows.take(flatten_time(vectors[:, :time])), cells % time)
        for block, weights, shift in self._by_layer(kernels, shifts):  # hidden is (tokens, width)
            hidden = hidden if shift is None else hidden + take_rows(shift, cells // time)
            queries, keys, values = map(by_head, block.project(weights, hidden, turn))
            mixed = ops.transpose(attend(queries, keys, values, mask), (0, 2, 1, 3))
            mixed = rows.take(ops.reshape(mixed, (-1, self.shape.width)))
            hidden = block.finish(weights, hidden, mixed)
            cache.append((keys, values))
        states = ops.reshape(rows.restore(self._end(hidden)), (-1, time, self.shape.width))
        states = ops.pad(states, [(0, 0), (0, full - time), (0, 0)])
        return ops.reshape(states, (-1, full, self.shape.width)), tuple(cache)

    def step(
        self,
        vectors: Tensor,
        positions: Tensor,
        shifts: Tensor,
        cache: Cache,
        room: int,
        kernels: Sequence["Kernels"],
    ) -> tuple[Tensor, Cache]:
        """The (batch, width) state at one more position, and the cache with that position in it.

        Each row's latest position lies in the cache's last slot, so rows may be at different
        `positions`. A cache of `room` slots drops its first one. Any other grows.
        """
        hidden, turn, grown = self._begin(vectors, positions), self._turn(positions), []
        first = int(cache[0][0].shape[2] == room)
        ages = ops.arange(ops.shape(cache[0][0])[2] - first, -1, -1, dtype="int32")
        mask = ops.where(ages <= positions[:, None, None, None], 0.0, MASK_VALUE)
        for (block, weights, shift), held in zip(
            self._by_layer(kernels, shifts), cache, strict=True
        ):
            hidden += shift
            queries, *latest = (part[:, :, None] for part in block.project(weights, hidden, turn))
            keys, values = (
                ops.concatenate([old[:, :, 1:] if first else old, new], 2)
                for old, new in zip(held, latest, strict=True)
            )
            mixed = ops.reshape(attend(queries, keys, values, mask), (-1, self.shape.width))
            hidden = block.finish(weights, hidden, mixed)
            grown.append((keys, values))
        return self._end(hidden), tuple(grown)

    def cache_of_prefixes(self, cache: Cache, sentence: Tensor, count: Tensor) -> Cache:
        """From the cache that `read` gave, one for the first `count` positions of a `sentence`."""
        time = ops.shape(cache[0][0])[2]
        places = ops.clip(ops.arange(time, dtype="int32") - time + count[:, None], 0, time - 1)

        def gathered(part: Tensor) -> Tensor:
            by_position = flatten_time(ops.transpose(part, (0, 2, 1, 3)))
            prefixes = take_rows(by_position, sentence[:, None] * time + places)
            return ops.transpose(prefixes, (0, 2, 1, 3))

        return tree.map_structure(gathered, cache)

    def _by_layer(self, kernels: Sequence["Kernels"], shifts: Tensor) -> Iterator[Any]:
        each = [None] * len(self.blocks) if shifts is None else ops.unstack(shifts, axis=1)
        return zip(self.blocks, kernels, each, strict=True)

    def _begin(self, vectors: Tensor, positions: Tensor) -> Tensor:
        if self.shape.rotary_base:
            return vectors
        vectors += take_rows(self.positions, positions)
        return vectors if self.shape.is_causal else self.norm(vectors)

    def _end(self, hidden: Tensor) -> Tensor:
        return self.norm(hidden) if self.shape.is_causal else hidden

    def _turn(self, positions: Tensor) -> Tensor:
        """(tokens, 2, head size / 2): the cosines and sines of rotary positions, or None."""
        return self.cast(take_rows(self.turns, positions)) if self.shape.rotary_base else None


class Kernels(NamedTuple):
    """A block's matrices, in the precision of their products."""

    attention_in: Tensor  # queries, keys and values side by side
    attention_out: Tensor
    up: Tensor  # for Llama, the gate and the values side by side
    down: Tensor


class Block(keras.layers.Layer):
    """Self-attention and a feed-forward layer, on (tokens, width) float32 states."""

    def __init__(self, shape: Architecture, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.shape, width, is_llama = shape, shape.width, shape.family == "llama"
        sizes = {
            "attention_in": (width, width + 2 * shape.key_heads * width // shape.heads),
            "attention_out": (width, width),
            "up": (width, (1 + is_llama) * shape.feed_forward),
            "down": (shape.feed_forward, width),
        }
        for part, (inputs, units) in sizes.items():
            options = {"kernel_initializer": "zeros", "use_bias": not is_llama, "dtype": "float32"}
            setattr(self, part, keras.layers.Dense(units, name=part, **options))
            getattr(self, part).build((None, inputs))
        self.attention_norm = Norm(shape, "attention_norm")
        self.feed_forward_norm = Norm(shape, "feed_forward_norm")
        self.built = True

    def in_precision(self, precision: str) -> Kernels:
        return Kernels(*(ops.cast(getattr(self, k).kernel, precision) for k in Kernels._fields))

    def project(self, weights: Kernels, hidden: Tensor, turn: Tensor) -> list[Tensor]:
        """Queries, keys and values, each (tokens, its heads, head size)."""
        shape = self.shape
        given = self.attention_norm(hidden) if shape.is_causal else hidden
        heads = ops.reshape(
            self._affine(weights, "attention_in", given),
            (-1, shape.heads + 2 * shape.key_heads, shape.width // shape.heads),
        )
        queries, keys, values = ops.split(heads, [shape.heads, shape.heads + shape.key_heads], 1)
        if turn is not None:
            queries, keys = _rotate(queries, turn), _rotate(keys, turn)
        return [queries, keys, values]

    def finish(self, weights: Kernels, hidden: Tensor, mixed: Tensor) -> Tensor:
        """The block's output, from its input and the (tokens, width) result of attending."""
        hidden += ops.cast(self._affine(weights, "attention_out", mixed), "float32")
        if self.shape.is_causal:
            return hidden + self._feed_forward(weights, self.feed_forward_norm(hidden))
        hidden = self.attention_norm(hidden)
        return self.feed_forward_norm(hidden + self._feed_forward(weights, hidden))

    def _feed_forward(self, weights: Kernels, given: Tensor) -> Tensor:
        wide = self._affine(weights, "up", given)
        if self.shape.family == "llama":
            gate, values = ops.split(wide, 2, axis=1)
            wide = gate * ops.sigmoid(gate) * values
        else:
            wide = backend.gelu(wide, self.shape.family == "gpt2")
        return ops.cast(self._affine(weights, "down", wide), "float32")

    def _affine(self, weights: Kernels, part: str, given: Tensor) -> Tensor:
        kernel, bias = getattr(weights, part), getattr(self, part).bias
        product = ops.matmul(ops.cast(given, kernel.dtype), kernel)
        return product if bias is None else backend.add_bias(product, ops.cast(bias, kernel.dtype))


class Norm(keras.layers.Layer):
    """Layer normalisation of (tokens, width); for Llama, by the root mean square alone."""

    def __init__(self, shape: Architecture, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.epsilon, self.beta = shape.epsilon, None
        self.gamma = self.add_weight((shape.width,), "ones", name="gamma")
        if shape.family != "llama":
            self.beta = self.add_weight((shape.width,), "zeros", name="beta")
        self.built = True

    def __call__(self, hidden: Tensor) -> Tensor:  # Keras's own checks would double tracing
        if self.beta is not None:
            hidden -= ops.mean(hidden, axis=1, keepdims=True)
        scale = ops.rsqrt(ops.mean(ops.square(hidden), axis=1, keepdims=True) + self.epsilon)
        scaled = hidden * scale * self.gamma
        return scaled if self.beta is None else backend.add_bias(scaled, self.beta)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """(batch, heads, queries, head size), from tensors of that layout and an additive mask."""
    (_, heads, _, size), key_heads, count = queries.shape, keys.shape[1], ops.shape(queries)[2]
    batch, time = ops.shape(keys)[0], ops.shape(keys)[2]
    if keys.shape[2] == 1:  # the start token, about whose softmax Keras would warn
        return ops.repeat(values, heads // key_heads, axis=1)
    # The heads that share a key are taken as more queries of it.
    grouped = ops.reshape(queries, (batch, key_heads, heads // key_heads * count, size))
    scores = ops.reshape(backend.matmul_transposed(grouped, keys), (batch, heads, count, time))
    weights = ops.softmax(ops.cast(scores, "float32") / math.sqrt(size) + mask)
    weights = ops.reshape(ops.cast(weights, values.dtype), (batch, key_heads, -1, time))
    return ops.reshape(ops.matmul(weights, values), (batch, heads, count, size))


def _rotate(heads: Tensor, turn: Tensor) -> Tensor:
    (first, second), (cos, sin) = ops.split(heads, 2, axis=2), ops.split(turn, 2, axis=1)
    return ops.concatenate([first * cos - second * sin, second * cos + first * sin], 2)
