"""A trained model as people use it: text in, text out."""

import functools
import os
from dataclasses import replace
from typing import Any

import numpy as np

from textgan_tf.config import registry
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Dataset
from textgan_tf.data.examples import Examples
from textgan_tf.data.text import Text
from textgan_tf.data.vocabulary import Sentences, as_text
from textgan_tf.errors import UserError
from textgan_tf.inference.arguments import as_path
from textgan_tf.inference.export import export
from textgan_tf.inference.labelled_rows import LabelledRows
from textgan_tf.inference.rewriting import Rewriting
from textgan_tf.objectives.classification import accuracy_on
from textgan_tf.objectives.teacher_forcing import perplexity
from textgan_tf.runs.folder import CLASSIFIER, Arrays
from textgan_tf.runs.record import Record
from textgan_tf.runs.weights import named_variables, restore

LABELS_SUMMED = 4


class TextModel(Rewriting, LabelledRows):
    """What `train` and `load` return.

    Attributes:
        name, config, recipe: The model's name, every setting, and its `Recipe`.
        networks: Its Keras models, by name.
        vocabulary: Its `Vocabulary`.
        stages: For each finished stage, its steps ("total") and the one that it "kept".
        folder: Its run folder, whose `path` says where.
    """

    def likelihood(self, sentences: Sentences, inputs: Sentences | None = None) -> dict[str, float]:
        """The "perplexity" of `sentences`, and the share of their tokens that are "unknown".

        A VAE's perplexity is an upper bound, and comes with "elbo", "kl" and "active_units".
        A seq2seq needs the `inputs` that the sentences answer. Sentences too long for the model
        are left out. A model without a likelihood gives an empty dict.
        """
        text, given = as_text(sentences), None if inputs is None else as_text(inputs)
        if (given is None) != (self.vocabulary.inputs is None) or len(given or text) != len(text):
            raise UserError(
                "likelihood() takes an input for each sentence of a seq2seq, and no others"
            )
        if (objective := self._likelihood_objective) is None:
            return {}
        examples = Examples.of(text, self.config, inputs=given)
        data = Dataset.of(examples, self.vocabulary)
        data, text = data.take(data.fits()), examples.text.take(data.fits())
        if not len(data):
            return {}
        if self.vocabulary.labels:
            measures = {"loss": self._nats(data, text).mean()}
        else:
            measures = objective.validate(data)
        unknown, spelling = self.vocabulary.tokenizer.unknown_words(text)
        nats, lengths = measures.pop("loss") + spelling, self.score_tokenizer(text).rows.lengths
        if "elbo" in measures:
            nats = spelling - measures["elbo"]
            measures["elbo"] = -nats.mean()
        measures["perplexity"] = perplexity(nats, lengths + 1)
        measures |= {"unknown": unknown.sum() / lengths.sum(), "likelihood_sentences": len(data)}
        return {name: float(value) for name, value in measures.items()}

    def log_probability(self, inputs: Sentences, outputs: Sentences | None = None) -> np.ndarray:
        """log p of each sentence, in nats; for a seq2seq, of each of `outputs` given its input.

        An unknown word pays for its spelling. A VAE gives a lower bound, and so does an lm with
        more than four labels. A sentence that is longer than any that the model can write gets
        -inf, but each side of a pair is cut to fit.
        """
        if outputs is not None:
            return self._log_probability_of_pairs(inputs, outputs)
        if self.vocabulary.inputs is not None:
            raise UserError("a seq2seq's log_probability() takes the inputs and their outputs")
        if self._likelihood_objective is None:
            raise UserError(f"this {self.name} has no likelihood; use an lm, a seqgan or a vae")
        text = as_text(inputs)
        rows, unlabelled = self.vocabulary.tokenizer.encode(text), np.zeros((len(text), 0), int)
        data = Dataset(self.vocabulary, rows, np.zeros(len(text), int), unlabelled)
        nats = np.where(
            fits := data.fits(), self.vocabulary.tokenizer.unknown_words(text)[1], np.inf
        )
        if fits.any():
            nats[fits] += self._nats(data.take(fits), text.take(fits))
        return -nats

    def _nats(self, data: Dataset, text: Text) -> np.ndarray:
        """-log p of each sentence. With labels, p is summed over its likeliest combinations."""
        objective, labels = self._likelihood_objective, self.vocabulary.labels
        if not labels:
            terms = objective.held_out_terms(data)
            return terms["nll"] + terms.get("kl", 0)
        each = labels.layout.combinations
        summed = np.tile(np.arange(len(each)), (len(data), 1))  # (sentences, combinations)
        if len(each) > LABELS_SUMMED and self.folder.has(CLASSIFIER):
            scores = self.label_classifier.scores(text.lines()) @ labels.layout.one_hot(each).T
            summed = np.argsort(-scores, axis=1)[:, :LABELS_SUMMED]
        given = [objective.held_out_terms(replace(data, labels=each[k]))["nll"] for k in summed.T]
        return -np.logaddexp.reduce(np.log(labels.shares)[summed.T] - given, axis=0)

    @functools.cached_property
    def _likelihood_objective(self) -> Any:
        root = self.record.root
        objective = registry.find(root.model).stages(root.config)[0].objective(self.networks)
        # A VAE's bound would leave its labels out, and once steered it would take the old prior.
        is_unknown = "critic" in self.networks or (
            self.vocabulary.labels and "encoder" in self.networks
        )
        return objective if objective.has_likelihood and not is_unknown else None

    def accuracy(self, examples: Examples) -> dict[str, float]:
        """The share of the known labels that the classifier names; empty without either."""
        if "classifier" not in self.networks:
            return {}
        return accuracy_on(Dataset.of(examples, self.vocabulary), self._compiled("classifier"))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a SavedModel that takes and returns strings, and runs without this package."""
        temperature = self.decoding_config().temperature
        export(as_path("export", path), self.networks, self.vocabulary, temperature)


def build_networks(record: Record, base_weights: Arrays | None = None) -> Networks:
    """A run's networks, untrained; those that it takes from its base hold `base_weights`."""
    build = registry.find(record.model).networks
    if record.base is None:
        return build(record.config, record.vocabulary)
    config = replace(record.base.config, precision=record.config.precision)
    base = build_networks(replace(record.base, config=config))
    if base_weights is not None:
        restore(named_variables(base), base_weights)
    return build(record.config, record.vocabulary, base)
