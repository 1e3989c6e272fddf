"""Lines to token ids and back. `base.Tokenizer` says what a tokenizer is."""

from typing import Any

from textgan_tf.data.tokenizers.base import Tokenizer
from textgan_tf.data.tokenizers.byte_pairs import BytePairs
from textgan_tf.data.tokenizers.characters import Characters
from textgan_tf.data.tokenizers.format1 import Format1Words
from textgan_tf.data.tokenizers.wordpiece import WordPieces
from textgan_tf.data.tokenizers.words import SpacedWords, Words

# By the value of `--tokens`, which is also how a run folder names its tokenizer.
TOKENIZERS: dict[str, type[Tokenizer]] = {
    kind.name: kind
    for kind in (Words, SpacedWords, Characters, WordPieces, BytePairs, Format1Words)
}


def tokenizer_from_json(saved: dict[str, Any]) -> Tokenizer:
    """Undo `Tokenizer.to_json`."""
    fields = dict(saved)
    return TOKENIZERS[fields.pop("name")](**fields)
