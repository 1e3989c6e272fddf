"""Semi-supervised classification in a VAE's meaning space (Kingma et al. 2014)."""

import functools
from collections.abc import Callable

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.recipe import Networks
from textgan_tf.data.batches import Batch, Dataset
from textgan_tf.networks.parts import lengths_of, look_up
from textgan_tf.objectives.base import Logs, Objective, dropout_mask
from textgan_tf.settings import ClassifierConfig

CONFIDENT = 0.95


class Classification(Objective):
    """Starts from the encoder's features. Each step learns from a batch of labelled rows, and
    from its own confident guesses at a batch of any rows, with words hidden from it."""

    config: ClassifierConfig
    changes_sentences = False

    def __init__(self, config: ClassifierConfig, networks: Networks) -> None:
        super().__init__(config, networks, "classifier", {"classifier": ["classifier"]})

    def begin(self) -> None:
        start = self.networks["encoder"].features.get_weights()
        self.networks["classifier"].features.set_weights(start)

    def dealer(self, data: Dataset) -> Callable[[int], Batch]:
        labelled = super().dealer(data.labelled())
        rest = data.take(np.sum(data.labels < 0, axis=1) > 0)
        if not self.config.unlabelled_weight or not len(rest):
            return labelled
        unlabelled = super().dealer(rest)
        return lambda step: labelled(step) | {"unlabelled": unlabelled(step)["tokens"]}

    def noise(self, rng: np.random.Generator, count: int) -> Batch:
        rate, width = self.config.classifier_dropout, self.networks["generator"].width
        size = self.networks["classifier"].features.size
        return {
            "kept_words": (rng.random((count, width, 1)) >= rate).astype(np.float32),
            "dropout": dropout_mask(rng, (count, size), rate),
        }

    def update(self, batch: Batch) -> Logs:
        classifier = self.networks["classifier"]

        def cross_entropy(tokens: Tensor, labels: Tensor) -> Tensor:
            vectors = look_up(classifier.features.table, tokens) * batch["kept_words"]
            guesses = classifier.log_chances(vectors, lengths_of(tokens), batch["dropout"])
            return -ops.mean(ops.sum(labels * guesses, axis=1))

        def loss() -> tuple[Tensor, Logs]:
            logs = {"loss": cross_entropy(batch["tokens"], batch["labels"])}
            if "unlabelled" in batch:
                sure = ops.cast(classifier(batch["unlabelled"]) > CONFIDENT, "float32")
                logs["guessed"] = cross_entropy(batch["unlabelled"], sure)
                logs["loss"] += self.config.unlabelled_weight * logs["guessed"]
            return logs["loss"], logs

        return self.descend("classifier", loss)

    def validate(self, data: Dataset) -> dict[str, float]:
        return accuracy_on(data, self._classify)

    @functools.cached_property
    def _classify(self) -> Callable[[np.ndarray], np.ndarray]:
        classifier = self.networks["classifier"]
        return backend.compiled(classifier, classifier.variables)


def accuracy_on(data: Dataset, classify: Callable[[np.ndarray], np.ndarray]) -> dict[str, float]:
    data = data.labelled()
    if not len(data):
        return {}
    chances = np.concatenate([classify(batch["tokens"]) for batch in data.chunks(512)])
    named = [chances[:, place].argmax(axis=1) for place in data.vocabulary.labels.places]
    is_right = np.stack(named, axis=1) == data.labels
    return {"accuracy": float(is_right[data.labels >= 0].mean())}
