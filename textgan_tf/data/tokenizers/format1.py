"""The tokens of runs saved in format 1, which kept no spacing. New runs never use these."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from textgan_tf.data import SPECIALS
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.text import Text, Tokens
from textgan_tf.data.tokenizers.base import Tokenizer
from textgan_tf.data.tokenizers.scoring import CLITIC, WORD, ScoreTokenizer
from textgan_tf.data.tokenizers.wordpiece import CONTINUES, cut_words

NO_SPACE_BEFORE = regex.compile(rf"[.,;:!?%…—،؟।。，！？、\p{{Pe}}\p{{Pf}}]|\.\.+|{CLITIC}")
NO_SPACE_AFTER = regex.compile(r"[$£¿¡—\p{Ps}\p{Pi}]")


@dataclass(frozen=True)
class Format1Words(Tokenizer):
    name = "format1"
    tokens: str = "word"  # or space, or wordpiece

    def split(self, text: Text) -> Tokens:
        return ScoreTokenizer.named(self.tokens, keep_case=not self.lowercase)(text)

    def look_up(self, pieces: Sequence[str]) -> Ragged:
        if self.tokens == "wordpiece":
            return cut_words(pieces, self.words)
        return super().look_up(pieces)

    def decode(self, ids: np.ndarray, prefix: str = "") -> list[str]:
        lead = self.split(Text.from_lines([prefix])).sentences()[0]
        lines = []
        for row in ids[:, len(self.encode_prefix(prefix)) if lead else 0 :].tolist():
            line = " ".join(lead + [self.words[t - SPECIALS] for t in row if t >= SPECIALS])
            if self.tokens == "wordpiece":
                line = f" {line}".replace(" " + CONTINUES, "")
            lines.append(line if self.tokens == "space" else _attached(line.split()))
        return lines


def _attached(tokens: list[str]) -> str:
    """Guess which marks had no space beside them."""
    text, is_glued, in_quotes = "", True, False
    for token in tokens:
        is_quote = token == '"'
        closes = in_quotes if is_quote else NO_SPACE_BEFORE.fullmatch(token)
        text += token if is_glued or closes else " " + token
        in_quotes ^= is_quote
        is_glued = in_quotes if is_quote else bool(NO_SPACE_AFTER.fullmatch(token))
    # Attaching can fuse odd neighbours, such as two full stops, into another token.
    return text if WORD.findall(text) == tokens else " ".join(tokens)
