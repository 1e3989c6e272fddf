"""How each word is chosen. No Keras here, so that the command line can check it at once."""

from dataclasses import dataclass
from typing import Any

from textgan_tf.config import Settings, option
from textgan_tf.errors import UserError


@dataclass(frozen=True, kw_only=True)
class DecodingConfig(Settings):
    """Decoding."""

    temperature: float = option(
        0.0, "0 takes the best word, and more than 0 samples; unset, the model's own way", 0, 100
    )
    top_k: int | None = option(None, "sample among this many best words", 1)
    top_p: float = option(1.0, "sample among the best words that hold this much mass", 1e-6, 1)
    beam: int | None = option(None, "search with this many beams", 1, 1000)
    length_penalty: float = option(1.0, "beams score log-probability / length ** this", 0, 10)
    beam_groups: int = option(1, "diverse beam search: cut the beams into this many groups", 1)
    diversity: float = option(2.0, "what a group pays for a word that an earlier group took")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.beam and (self.temperature or self.top_k or self.top_p < 1):
            raise UserError("--beam does not sample; drop --temperature, --top-k and --top-p")
        if (self.beam or 1) % self.beam_groups:
            raise UserError("--beam must be a multiple of --beam-groups")

    @classmethod
    def given(cls, own_temperature: float, **settings: Any) -> "DecodingConfig":
        """Fill in the temperature: 1 to cut a sample, 0 to search, else the model's own."""
        cls.check_names(settings, "decoding")
        settings = {name: value for name, value in settings.items() if value is not None}
        cuts = "top_k" in settings or "top_p" in settings
        implied = 0.0 if "beam" in settings else 1.0 if cuts else own_temperature
        settings.setdefault("temperature", implied)
        return cls(**settings)

    def __str__(self) -> str:
        if self.beam:
            groups = f",groups={self.beam_groups},diversity={self.diversity:g}"
            search = f"beam={self.beam},length-penalty={self.length_penalty:g}"
            return search + groups * (self.beam_groups > 1)
        if not self.temperature:
            return "argmax"
        top_k = f",top-k={self.top_k}" if self.top_k else ""
        top_p = f",top-p={self.top_p:g}" if self.top_p < 1 else ""
        return f"temperature={self.temperature:g}{top_k}{top_p}"
