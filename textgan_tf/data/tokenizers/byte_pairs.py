"""A pretrained model's byte pairs, cut down to those that the training text has a use for."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from textgan_tf.data import SPECIALS
from textgan_tf.data.architecture import Architecture
from textgan_tf.data.hub import Pretrained
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.text import Text, Tokens, clean
from textgan_tf.data.tokenizers.base import Tokenizer, commonest, piece_counts
from textgan_tf.errors import UserError

COMMON_TOKENS = 4000  # of the model's own, so that it can write more than a small corpus holds


def _byte_letters() -> dict[str, int]:
    """GPT-2 spells a byte as that character if it is visible, and else as one from U+0100 on."""
    hidden = [byte for byte in range(256) if not chr(byte).isprintable() or byte == 32]
    return {chr(256 + hidden.index(b) if b in hidden else b): b for b in range(256)}


BYTE_OF = _byte_letters()


@dataclass(frozen=True)
class BytePairs(Tokenizer):
    """Any other of the model's tokens is split into those kept, so no text is unknown.

    The output layer is a large part of the work, and most corpora use a tenth of the vocabulary.
    """

    name = "byte pair"
    spec: str = ""  # the model's whole tokenizer, as Hugging Face saves it
    source: dict[str, str] = field(default_factory=dict)  # its name, revision and licence
    shape: dict[str, Any] = field(default_factory=dict)  # its `Architecture`

    @classmethod
    def of(
        cls,
        model: Pretrained,
        text: Text,
        size: int,
        longest: float = math.inf,
        lowercase: bool = False,
        also: Sequence[str] = (),
    ) -> tuple[Self, Ragged]:
        """As `learn`. It keeps the `size` commonest tokens, those of `also`, and all bytes."""
        source = {"name": model.name, "revision": model.revision, "licence": model.licence}
        whole = cls([], lowercase, model.tokenizer.to_str(), source, asdict(model.architecture))
        described, ids = json.loads(whole.spec), whole._tokenizer.get_vocab(False)
        letters = [letter for letter, byte in BYTE_OF.items() if byte >= 32 and letter in ids]
        if (described["decoder"] or {}).get("type") != "ByteLevel" or not whole._halves:
            raise UserError(f"{model.name} has no byte-pair tokenizer; choose another --generator")
        pieces, counts = whole.split(text), Counter[str]()
        used = piece_counts(pieces, longest)
        for tokens, count in zip(whole._cut(list(used)), used.values(), strict=True):
            for token in tokens:
                counts[token] += count
        # Byte pairs are numbered as they were learned, the commonest first.
        common = [token for token in sorted(whole._halves, key=ids.get) if _is_plain(token)]
        others = [token for tokens in whole._cut(also) for token in tokens]
        words = dict.fromkeys(commonest(counts)[:size] + others + common[:COMMON_TOKENS] + letters)
        tokenizer = dataclasses.replace(whole, words=list(words))
        return tokenizer, tokenizer.encode_pieces(pieces)

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.shape)

    @cached_property
    def model_ids(self) -> list[int]:
        """The model's own id for each of ours. Padding is its start token."""
        marks = [self.architecture.start, *[self.architecture.end] * (SPECIALS - 1)]
        return marks + list(map(self._tokenizer.token_to_id, self.words))

    @cached_property
    def written(self) -> np.ndarray:
        """The bytes of each id."""
        return np.array([b""] * SPECIALS + list(map(_bytes_of, self.words)), object)

    def split(self, text: Text) -> Tokens:
        """No byte pair reaches across a space, so each distinct word is cut once."""
        return text.cut(lambda word: [word.lower() if self.lowercase else word])

    def look_up(self, pieces: Sequence[str]) -> Ragged:
        cuts = self._cut(pieces)
        return Ragged.of([[n for token in tokens for n in self._ids_of(token)] for tokens in cuts])

    def decode(self, ids: np.ndarray, prefix: str = "") -> list[str]:
        rest = self.written[ids[:, len(self.encode_prefix(prefix)) if prefix else 0 :]]
        lines = (prefix + b"".join(row).decode("utf-8", "ignore") for row in rest.tolist())
        return [" ".join(clean(line).split()) for line in lines]

    def show(self, token: int) -> str:
        return str(self.written[token].decode("utf-8", "backslashreplace").strip() or "␣")

    def _cut(self, words: Sequence[str]) -> list[list[str]]:
        """The model's tokens for each word, with its space: the first word has one too."""
        encoded = self._tokenizer.encode_batch([f" {word}" for word in words], False, False)
        return [each.tokens for each in encoded]

    def _ids_of(self, token: str) -> list[int]:
        if token in self.ids or len(token) == 1:
            return [self.ids[token]] if token in self.ids else []
        return [n for part in self._halves.get(token, token) for n in self._ids_of(part)]

    @cached_property
    def _halves(self) -> dict[str, list[str]]:
        """The two tokens that each was merged from."""
        merges = json.loads(self.spec)["model"].get("merges", [])
        return {first + second: [first, second] for first, second in merges}

    @cached_property
    def _tokenizer(self) -> Any:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_str(self.spec)
        tokenizer.encode_special_tokens = True
        return tokenizer


def _bytes_of(token: str) -> bytes:
    return bytes(map(BYTE_OF.__getitem__, token))


def _is_plain(token: str) -> bool:
    """Whether it holds no white space but one leading space."""
    return min(_bytes_of(token).removeprefix(b" "), default=0) > 32
