"""Sentences as vectors, by a frozen pretrained model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data.hub import Pretrained
from textgan_tf.data.ragged import Ragged
from textgan_tf.networks.pretrained.loading import load_into
from textgan_tf.networks.pretrained.transformer import Transformer
from textgan_tf.networks.sentences import sequence_mask

MOST_TOKENS, TOKENS_AT_ONCE = 256, 1536


class SentenceEmbedder:
    """The mean of a model's states over a sentence. Make one by `of` or `from_arrays`.

    Args:
        transformer: The model's layers.
        table: (its vocabulary, width): its word vectors.
        tokenizer: Its `tokenizers.Tokenizer`.
    """

    def __init__(self, transformer: Transformer, table: np.ndarray, tokenizer: Any) -> None:
        self.transformer, self.table, self.tokenizer = transformer, table, tokenizer
        self.shape = transformer.shape
        self.most_tokens = min(self.shape.positions, MOST_TOKENS)
        self._mean_states = backend.compiled(self._read, transformer.variables, free_axes=2)

    @classmethod
    def of(cls, model: Pretrained, most_layers: int) -> Self:
        layers = min(model.architecture.layers, most_layers)
        transformer = Transformer(asdict(replace(model.architecture, layers=layers)))
        return cls(transformer, load_into(transformer, model).inputs, model.tokenizer)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """All of it as plain arrays, the weights in half precision."""
        weights = {f"weight_{n}": w for n, w in enumerate(self.transformer.get_weights())}
        described = json.dumps([asdict(self.shape), self.tokenizer.to_str()]).encode()
        arrays = {name: w.astype("f2") for name, w in (weights | {"table": self.table}).items()}
        return arrays | {"described": np.frombuffer(described, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        import tokenizers

        shape, spec = json.loads(arrays["described"].tobytes())
        transformer, tokenizer = Transformer(shape), tokenizers.Tokenizer.from_str(spec)
        transformer.set_weights([arrays[f"weight_{n}"] for n in range(len(transformer.weights))])
        tokenizer.encode_special_tokens = True
        return cls(transformer, arrays["table"].astype("f4"), tokenizer)

    def __call__(self, lines: Sequence[str]) -> np.ndarray:
        """(lines, width), in float32."""
        distinct, places = np.unique(np.array(lines, object), return_inverse=True)
        # A language model's first state is an outlier, so it is spent on a line break.
        texts = [f"\n{line}\n" if self.shape.is_causal else line for line in distinct]
        encoded = self.tokenizer.encode_batch(texts, False, not self.shape.is_causal)
        rows = Ragged.of([each.ids[: self.most_tokens] for each in encoded])
        found, order = np.zeros((len(rows), self.shape.width), "f4"), np.argsort(-rows.lengths)
        while len(order):
            longest = int(rows.lengths[order[0]])
            if backend.uses_xla():  # which compiles again for every shape
                longest = min(1 << (longest - 1).bit_length(), self.most_tokens)
            part, order = np.split(order, [TOKENS_AT_ONCE // longest])
            part = np.resize(part, TOKENS_AT_ONCE // longest) if backend.uses_xla() else part
            vectors = self.table[rows.padded(part, longest + 1)[:, :longest]]
            found[part] = self._mean_states(vectors, rows.lengths[part])
        return found[places]

    def _read(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        time = ops.shape(vectors)[1]
        is_counted = sequence_mask(lengths, time) & (ops.arange(time) >= int(self.shape.is_causal))
        counts = ops.cast(is_counted, "float32")
        totals = ops.matmul(counts[:, None], self.transformer(vectors, lengths))[:, 0]
        return totals / ops.sum(counts, axis=1, keepdims=True)
