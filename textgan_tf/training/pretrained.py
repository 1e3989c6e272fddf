"""How a run with a pretrained generator starts."""

from textgan_tf.config.recipe import Networks
from textgan_tf.console import say
from textgan_tf.data.batches import Dataset
from textgan_tf.data.hub import fetch_generator
from textgan_tf.data.tokenizers import BytePairs
from textgan_tf.networks.pretrained.features import BagOfWords
from textgan_tf.networks.pretrained.loading import WordVectors, load_into


def start_from(name: str, networks: Networks, text: Dataset) -> None:
    """Load the model that `--generator` names, and make the encoder from its word vectors."""
    tokenizer, generator = text.vocabulary.tokenizer, networks["generator"]
    assert isinstance(tokenizer, BytePairs)
    model = fetch_generator(name, tokenizer.source["revision"])
    say(f"generator: {model}, under the licence {model.licence}")
    tables = load_into(generator.transformer, model)
    vectors = WordVectors(*(table[tokenizer.model_ids] for table in tables))
    generator.take_word_vectors(vectors)
    encoder = networks.get("encoder")
    if isinstance(features := getattr(encoder, "features", encoder), BagOfWords):
        features.fit_to(vectors.inputs, text.rows)
