"""The classifier that a labelled run keeps, so that it can check the rows that it writes."""

import numpy as np

from textgan_tf.config import Config
from textgan_tf.console import say
from textgan_tf.data.corpus import Corpus
from textgan_tf.data.hub import Pretrained, fetch, is_on_the_hub
from textgan_tf.data.sources import Sources
from textgan_tf.data.text import Text
from textgan_tf.runs.folder import CLASSIFIER, RunFolder

LAYERS = 12


def fetch_label_model(config: Config, corpus: Corpus) -> Pretrained | None:
    """The model that `--label-model` names. A run that downloads nothing else has none."""
    name = getattr(config, "label_model", None)
    if name is None:
        name = "minilm" if config.pretrained and is_on_the_hub(config.generator) else "none"
    if name == "none" or not corpus.vocabulary.labels:
        return None
    return fetch(name, "--label-model", ("bert",))


def save_label_classifier(
    folder: RunFolder, corpus: Corpus, sources: Sources, model: Pretrained | None
) -> None:
    """It is fitted to every labelled row but those of `--test`, which the user may score on."""
    from textgan_tf.inference.label_classifier import LabelClassifier
    from textgan_tf.networks.pretrained.embedder import SentenceEmbedder

    labels = corpus.vocabulary.labels
    if not labels or not folder.writable:
        return
    names = ["train", "valid"] if sources.test else ["train", "valid", "test"]
    parts = {id(corpus.splits[name]): corpus.splits[name] for name in names}.values()
    text = Text.concatenate([part.text for part in parts])
    rows = np.concatenate([labels.numbered(part.columns, len(part)) for part in parts])
    if not (rows >= 0).any():
        return
    if model:
        say(f"label model: {model}, under the licence {model.licence}")
    embedder = SentenceEmbedder.of(model, LAYERS) if model else None
    arrays = LabelClassifier.fit(labels, text, rows, embedder).to_arrays()
    folder.save(
        CLASSIFIER, arrays, {"model": str(model), "licence": model.licence} if model else {}
    )
