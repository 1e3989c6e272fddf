"""A trained model as people use it: text in, text out."""

from textgan_tf.config import registry
from textgan_tf.data.batches import Dataset
from textgan_tf.data.pairs import Pairs
from textgan_tf.data.sources import Examples
from textgan_tf.data.text import Text
from textgan_tf.inference.rewriting import Rewriting
from textgan_tf.objectives.classification import accuracy_on


class TextModel(Rewriting):
    def likelihood(self, text: Text, pairs: Pairs | None = None) -> dict[str, float]:
        """Perplexity, and for a VAE its bound, the ELBO and the KL; empty for other models.

        Unknown words count as one word, and sentences too long for the model are left out.
        """
        root = self.record.root
        objective = registry.find(root.model).stages(root.config)[0].objective(self.networks)
        if not objective.has_likelihood or self.vocabulary.labels or "critic" in self.networks:
            return {}  # the bound would leave out the labels, or take the unsteered prior
        data = Dataset.of(Examples.plain(text, pairs), self.vocabulary).fitting()
        if not len(data):
            return {}
        measures = objective.validate(data) | {"likelihood_sentences": len(data)}
        return {name: float(value) for name, value in measures.items() if name != "loss"}

    def accuracy(self, data: Dataset) -> dict[str, float]:
        """The share of the known labels that the classifier names; empty without either."""
        if "classifier" not in self.networks:
            return {}
        return accuracy_on(data, self._compiled("classifier"))
