"""New rows for each label, to train a classifier on."""

import functools
from typing import Any

from textgan_tf.config.options import checked
from textgan_tf.console import listed, progress_bar, say
from textgan_tf.data.labels import Wanted
from textgan_tf.errors import UserError
from textgan_tf.inference.arguments import as_count
from textgan_tf.inference.generation import Generation
from textgan_tf.inference.label_classifier import LabelClassifier
from textgan_tf.inference.row_writer import RowWriter
from textgan_tf.runs.folder import CLASSIFIER

MOST_NAMED = 20


class LabelledRows(Generation):
    """The part of `TextModel` that writes tables."""

    def per_label(
        self,
        n: int,
        *,
        seed: int | None = 0,
        label: Wanted = None,
        filter: bool = True,
        novel: bool = True,
        **decoding: Any,
    ) -> list[dict[str, str]]:
        """`n` distinct rows for each label, under the training table's column names.

        A label that runs dry has fewer, and is named on stderr.

        Args:
            n: How many for each label; with several attributes, for each combination.
            label: Write only for this label.
            filter: Keep a row only if a classifier fitted to the real rows agrees with its label.
            seed, novel, **decoding: See `stream`, whose `prefix` it also takes.
        """
        n, labels = as_count("per_label", n, 1), self.vocabulary.labels
        if not labels:
            raise UserError("--per-label needs a run with labels; train with --label-column")
        wanted, novel = n * labels.in_use(label), checked("novel", novel, bool)
        classifier = self.label_classifier if checked("filter", filter, bool) else None
        writer = RowWriter(self, classifier, seed, **decoding)
        with progress_bar("rows", 0, int(wanted.sum())) as move:
            found, tried = writer.fill(wanted, novel, move)
        kept = sum(map(len, found))
        say(f"kept {kept:,} of the {tried:,} rows written ({kept / tried:.0%})")
        if dry := [k for k, sentences in enumerate(found) if len(sentences) < wanted[k]]:
            named = listed([f"{labels.name(k)} ({len(found[k])})" for k in dry], MOST_NAMED)
            say(
                f"ran dry before {n:,} rows: {named}. Try a higher --temperature,"
                " or more real rows for those"
            )
        columns = self.record.column_names
        return [
            {name: cells[place] for name, place in columns.items()}
            for combination, sentences in enumerate(found)
            for cells in ([sentence, *labels.typed(combination)] for sentence in sentences)
        ]

    @functools.cached_property
    def label_classifier(self) -> LabelClassifier:
        """The filter of `per_label`, which was fitted to the real rows when training began."""
        if not self.folder.has(CLASSIFIER):
            raise UserError(
                f"{self.folder.path} has no classifier of its labels; add one by training with"
                f" --resume {self.folder.path}, or pass --no-filter"
            )
        return LabelClassifier.from_arrays(self.vocabulary.labels, self.folder.arrays(CLASSIFIER))
