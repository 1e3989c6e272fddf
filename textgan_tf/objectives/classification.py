"""Semi-supervised classification from a VAE's features (Kingma et al. 2014)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch, Dataset
from textgan_tf.networks import Classifier, GaussianEncoder
from textgan_tf.networks.sentences import Embedded
from textgan_tf.objectives.base import Logs, Objective

CONFIDENT = 0.95


class Classification(Objective):
    """Learns from "tokens" with "labels", and from its own confident guesses at "unlabelled" ones.

    Args:
        classifier: The network to train.
        encoder: If given, `begin` copies its feature extractor into the classifier's.
        dropout: The share of the words, and of the features, that are hidden from it.
        unlabelled_weight: Of learning from its guesses.
        **options: See `Objective`.
    """

    changes_sentences = False

    def __init__(
        self,
        classifier: Classifier,
        encoder: GaussianEncoder | None = None,
        dropout: float = 0.3,
        unlabelled_weight: float = 1.0,
        name: str = "classifier",
        **options: Any,
    ) -> None:
        networks = {"encoder": encoder, "classifier": classifier}
        super().__init__(networks, {"classifier": ["classifier"]}, name, **options)
        self.classifier, self.dropout, self.unlabelled_weight = (
            classifier,
            dropout,
            unlabelled_weight,
        )
        self._classify = backend.compiled(classifier, classifier.variables)

    def train_step(self, data: Batch) -> Logs:
        classifier, noise = self.classifier, self.noise()

        def cross_entropy(tokens: Tensor, labels: Tensor) -> Tensor:
            vectors, lengths = classifier.features.embed(tokens)
            hidden = Embedded(noise.drop_words("words", vectors, self.dropout), lengths)
            features = noise.dropout("features", classifier.features(hidden), self.dropout)
            return -ops.mean(ops.sum(labels * classifier.log_probabilities(features), axis=1))

        def loss() -> tuple[Tensor, Logs]:
            logs = {"loss": cross_entropy(data["tokens"], data["labels"])}
            if "unlabelled" in data:
                sure = ops.cast(classifier(data["unlabelled"]) > CONFIDENT, "float32")
                logs["guessed"] = cross_entropy(data["unlabelled"], sure)
                logs["loss"] += self.unlabelled_weight * logs["guessed"]
            return logs["loss"], logs

        return self.apply_gradients("classifier", loss)

    def batch_sampler(self, data: Dataset) -> Callable[[int], Batch]:
        labelled = super().batch_sampler(data.labelled())
        rest = data.take(np.sum(data.labels < 0, axis=1) > 0)
        if not self.unlabelled_weight or not len(rest):
            return labelled
        unlabelled = super().batch_sampler(rest)
        return lambda step: labelled(step) | {"unlabelled": unlabelled(step)["tokens"]}

    def begin(self) -> None:
        if "encoder" in self.networks:
            self.classifier.features.set_weights(self.networks["encoder"].features.get_weights())

    def validate(self, data: Dataset) -> dict[str, float]:
        return accuracy_on(data, self._classify)


def accuracy_on(data: Dataset, classify: Callable[[np.ndarray], np.ndarray]) -> dict[str, float]:
    """The share of the known labels that `classify` names; empty if there are none."""
    data = data.labelled()
    if not len(data):
        return {}
    probabilities = np.concatenate([classify(batch["tokens"]) for batch in data.chunks(512)])
    is_right = data.vocabulary.labels.layout.likeliest(probabilities) == data.labels
    return {"accuracy": float(is_right[data.labels >= 0].mean())}
