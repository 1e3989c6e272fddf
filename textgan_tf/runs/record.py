"""What a run is."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from textgan_tf.config import Config, registry
from textgan_tf.data import oracle
from textgan_tf.data.tokenizers import BytePairs
from textgan_tf.data.vocabulary import Vocabulary


@dataclass(frozen=True)
class Record:
    """What a run is. It does not change once training has begun."""

    model: str
    preset: str
    config: Config
    vocabulary: Vocabulary
    sources: dict[str, list[str | None]]
    digests: dict[str, str]
    base: "Record | None" = None  # the run that this one fine-tunes for a reward
    continues: str | None = None  # or else the digest of the weights that it goes on training
    columns: dict[str, int] = field(default_factory=dict)  # see `SourceReader.column_names`

    @property
    def column_names(self) -> dict[str, int]:
        """Of a table that it writes. 0 stands for the sentence, and 1 and on for its labels."""
        attributes = list(self.vocabulary.labels.values)
        if len(self.columns) == 1 + len(attributes) and self.vocabulary.inputs is None:
            return self.columns
        text = next((name for name, place in self.columns.items() if not place), "text")
        names = ["text" if self.vocabulary.inputs or text in attributes else text, *attributes]
        return {name: place for place, name in enumerate(names)}

    @property
    def starts_from_weights(self) -> bool:
        """Whether its first weights are saved in its folder, since no seed gives them."""
        return bool(self.base or self.continues or self.config.pretrained)

    @property
    def root(self) -> "Record":
        return self if self.base is None else self.base.root

    @property
    def is_of_the_oracle(self) -> bool:
        return self.sources["data"] == [oracle.NAME]

    def to_json(self) -> dict[str, Any]:
        """Without the vocabulary, which has a file of its own."""
        described = {
            name: getattr(self, name) for name in ("model", "preset", "sources", "digests")
        }
        described["config"] = dataclasses.asdict(self.config)
        if isinstance(tokenizer := self.vocabulary.tokenizer, BytePairs):
            described["pretrained"] = tokenizer.source  # for people; the tokenizer has it too
        described |= {k: v for k in ("continues", "columns") if (v := getattr(self, k))}
        return described | ({"base": self.base.to_json()} if self.base else {})

    @classmethod
    def from_json(cls, described: dict[str, Any], vocabulary: Vocabulary) -> "Record":
        recipe = registry.find(described["model"])
        config = recipe.config(**described["config"])
        base = cls.from_json(described["base"], vocabulary) if recipe.needs == "base" else None
        fields: dict[str, Any] = described | {"config": config, "base": base}
        fields.pop("pretrained", None)
        return cls(**fields, vocabulary=vocabulary)
