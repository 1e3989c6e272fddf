"""Text to tokens and back. Tokenizing what `join` wrote gives the same tokens again."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import regex

BREAK = "\n"
_CLITIC = r"(?i:n't|'(?:s|re|ve|ll|d|m))(?!\w)"
_PATTERNS = {
    "word": regex.compile(
        rf"""
        [a-zA-Z]++ (?=[ \n,]|\.\s)                      # most words, quickly
        | (?:\p{{L}}\.){{2,}} (?!\w)                    # u.s.
        | {_CLITIC}
        | \w+? (?={_CLITIC})
        | \w+ (?: (?: - | (?<=\d)[.,:](?=\d) | (?!{_CLITIC})(?<![nN](?='[tT]\b))' ) \w+ )*
        | \.\.+ | --+ | \n | (?=\S)\X
        """,
        regex.VERBOSE,
    ),
    "space": regex.compile(r"\S+|\n"),
    "char": regex.compile(r"\n|\X"),
}
_NO_SPACE_BEFORE = regex.compile(rf"[.,;:!?%…—،؟।。，！？、\p{{Pe}}\p{{Pf}}]|\.\.+|{_CLITIC}")
_NO_SPACE_AFTER = regex.compile(r"[$£¿¡—\p{Ps}\p{Pi}]")
_INVISIBLE = regex.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\u200b\ud800-\udfff]")


@dataclass(frozen=True)
class Tokenizer:
    kind: str = "word"  # word, space or char; subwords are cut from words by the vocabulary
    keep_case: bool = False

    @classmethod
    def named(cls, tokens: str, keep_case: bool = False) -> "Tokenizer":
        return cls("word" if tokens == "wordpiece" else tokens, keep_case)

    def __str__(self) -> str:
        return f"{self.kind},{'cased' if self.keep_case else 'lower'}"

    def split_lines(self, lines: Sequence[str]) -> list[str]:
        """The tokens of all the lines, with BREAK after each line."""
        text = "".join([" ".join(_visible(line).split()) + BREAK for line in lines])
        text = unicodedata.normalize("NFC", text if self.keep_case else text.lower())
        if self.kind == "word":
            text = regex.sub(r"’(?<=\w’)(?=\w)", "'", text)
        return _PATTERNS[self.kind].findall(text)

    def split(self, line: str) -> list[str]:
        return self.split_lines([line])[:-1]

    def join(self, tokens: Sequence[str]) -> str:
        """Readable text, with punctuation attached."""
        if self.kind != "word":
            return " ".join(("" if self.kind == "char" else " ").join(tokens).split())
        text, glued, in_quotes = "", True, False
        for token in tokens:
            is_quote = token == '"'
            closes = in_quotes if is_quote else _NO_SPACE_BEFORE.fullmatch(token)
            text += token if glued or closes else " " + token
            in_quotes ^= is_quote
            glued = in_quotes if is_quote else bool(_NO_SPACE_AFTER.fullmatch(token))
        # Attaching can fuse odd neighbours, such as two full stops, into another token.
        return text if _PATTERNS["word"].findall(text) == list(tokens) else " ".join(tokens)


def _visible(line: str) -> str:
    line = line.rstrip()
    return line if line.isprintable() else _INVISIBLE.sub("", line)
