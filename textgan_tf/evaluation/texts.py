"""Reads what `evaluate` scores: given samples, references and training text."""

import contextlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from textgan_tf.config import TextSettings, flag
from textgan_tf.config.options import checked
from textgan_tf.console import say
from textgan_tf.data.examples import Examples, read_examples, read_text
from textgan_tf.data.io.inputs import Given, as_sources
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.pairs import read_pairs
from textgan_tf.data.sources import is_oracle
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer, is_unspaced
from textgan_tf.errors import UserError
from textgan_tf.evaluation.recorded import RecordedText

if TYPE_CHECKING:
    from textgan_tf.inference.model import TextModel

SAMPLES = 10_000


@dataclass
class Entry:
    """What a row is of: a run, or given sentences."""

    name: str
    model: "TextModel | None" = None
    samples: Given = None


class Texts:
    """The `references`, the samples of the entries that are `files`, and their `tokenizer`."""

    def __init__(
        self,
        entries: list[Entry],
        references: Given,
        train: Given,
        reading: dict[str, Any],
        for_runs: dict[str, Any],
    ) -> None:
        self.models = [entry.model for entry in entries if entry.model is not None]
        self.split = checked("split", for_runs.get("split", "test"), str, ("test", "valid"))
        self.recorded, self._tokens = RecordedText(), dict[int, Any]()
        own = {"tokens": c.tokens, "keep_case": c.keep_case} if (c := self._config()) else {}
        reader = SourceReader(settings := TextSettings(**own | reading))
        files = [entry for entry in entries if entry.model is None]
        if references is None and not files and train is None:
            refuse(reading, "a run folder without --references")
        self.references = self._references(references, reader, for_runs)
        self.files = {e.name: read_text(e.samples, reader, "samples") for e in files}
        self.given_training = None if train is None else read_text(train, reader, "train")
        reader.finish()
        if not self.models and settings.tokens == "word" and is_unspaced(self.references.text):
            say("the references have no spaces between their words, so characters are scored")
            settings = replace(settings, tokens="char")
        self.tokenizer = ScoreTokenizer.named(settings.tokens, settings.keep_case)

    def count(self, n: int | None) -> int:
        """The samples in each row. Diversity and the judge's scores compare only at one count."""
        sizes = [int((text.rows.lengths > 0).sum()) for text in self.files.values()]
        if self.references.inputs is not None:
            sizes.append(len(self.references))
        count = min([n, *sizes] if n else sizes or [SAMPLES])
        if self.files and count < max(n or 0, *sizes):
            say(f"scoring {count:,} sentences in each row")
        return count

    def training(self, entry: Entry) -> Any:
        """The score tokens of the text that an entry may have copied, if it can be had."""
        text = self.given_training
        if text is None and self.models:
            examples = self.recorded.split_if_there((entry.model or self.models[0]).record, "train")
            text = None if examples is None else examples.text
        if text is not None and id(text) not in self._tokens:
            self._tokens[id(text)] = self.tokenizer(text)
        return self._tokens.get(id(text))

    def spare(self, is_needed: bool) -> list[Text | None]:
        """Real sentences that are not references, the best kind first."""
        names = ["valid" if self.split == "test" else "test", "train"]
        if not (is_needed and self.are_recorded):
            names = []
        found = (self.recorded.split_if_there(self.models[0].record, name) for name in names)
        return [*(part.text for part in found if part), self.given_training]

    def _config(self) -> Any:
        return self.models[0].config if self.models else None

    def _references(self, given: Given, reader: SourceReader, for_runs: dict[str, Any]) -> Examples:
        inputs, column = for_runs.get("input"), for_runs.get("target_column")
        of_pairs = {model.vocabulary.inputs is not None for model in self.models}
        if len(of_pairs) > 1:
            raise UserError("a run trained on pairs compares only with others of its kind")
        if (inputs is not None) != (given is not None and True in of_pairs):
            raise UserError("--input and --references go together, for a run trained on pairs")
        if inputs is None and column is not None:
            raise UserError("--target-column does not go with a run folder")
        self.are_recorded, sources = given is None, as_sources(given, "references")
        self.has_oracle = is_oracle(sources)
        if inputs is not None:
            return read_pairs(as_sources(inputs, "input"), sources, reader, column)
        if given is not None and self.models and (labels := self.models[0].vocabulary.labels):
            with contextlib.suppress(UserError):  # references need not have labels
                return read_examples(sources, reader, list(labels.values))
        if given is not None:
            return Examples.of(read_text(given, reader, "references"), reader.settings)
        if not self.models:
            raise UserError("--samples needs --references")
        record, split = self.models[0].record, self.split
        if any(model.record.digests[split] != record.digests[split] for model in self.models):
            raise UserError(f"these runs have different {split} text; pass --references FILE")
        try:
            examples = self.recorded.split(record, split)
        except UserError as error:
            message = f"cannot use this run's {split} text ({error}); pass --references FILE"
            raise UserError(message) from None
        if record.digests[split] == record.digests["train"]:
            say("the corpus was too small to split, so the references are the training text")
        self.has_oracle = record.is_of_the_oracle
        return examples


def refuse(options: dict[str, Any], what: str) -> None:
    if options:
        raise UserError(f"{flag(min(options))} does not go with {what}")
