"""Training, validation and test text, with the vocabulary that encodes it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textgan_tf.config import Config
from textgan_tf.config.base import CHARACTERS_PER_WORD
from textgan_tf.console import listed
from textgan_tf.data import UNKNOWN
from textgan_tf.data.batches import Dataset
from textgan_tf.data.examples import Examples
from textgan_tf.data.hub import fetch_generator
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.labels import Labels, label_words
from textgan_tf.data.ragged import Ragged
from textgan_tf.data.sources import Sources
from textgan_tf.data.splits import read_splits
from textgan_tf.data.text import Text, digest
from textgan_tf.data.tokenizers import TOKENIZERS, BytePairs, Tokenizer
from textgan_tf.data.tokenizers.scoring import is_unspaced
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError

# Without --max-length, the limit keeps this share of the sentences, and lies within these lengths.
KEPT_SHARE, SHORTEST_LIMIT, LONGEST_LIMIT = 0.99, 40, 128


@dataclass(frozen=True)
class Corpus:
    """What `load_corpus` returns."""

    vocabulary: Vocabulary
    train: Dataset
    valid: Dataset  # `validation_size` sentences at most
    splits: dict[str, Examples]  # whole, before any sentence was dropped for its length
    report: list[str]  # what was read, kept and dropped
    columns: dict[str, int]  # see `SourceReader.column_names`

    @cached_property
    def train_hashes(self) -> np.ndarray:
        return np.unique(self.splits["train"].hashes)

    @cached_property
    def read_hashes(self) -> np.ndarray:
        """Of every line that was read, on both sides of pairs."""
        sides = [side for part in self.splits.values() for side in (part.hashes, part.keys)]
        return np.unique(np.concatenate(sides))

    @cached_property
    def digests(self) -> dict[str, str]:
        digests = {name: examples.digest for name, examples in self.splits.items()}
        # Those ignore case and spacing, which the tokens do not.
        return digests | {
            "labels": digest(self.train.labels),
            "tokens": digest(self.train.rows.ids),
        }


def load_corpus(
    sources: Sources, config: Config, vocabulary: Vocabulary | None = None, extend: bool = False
) -> Corpus:
    """Read, split and encode the text.

    Given a `vocabulary`, keep it instead of learning one, or `extend` it with this text's words.
    """
    reader = SourceReader(config)
    splits = read_splits(sources, config, reader)
    examples = splits["train"]
    if vocabulary is None or extend:
        train = _with_new_vocabulary(examples, config, vocabulary)
    else:
        train = Dataset.of(examples, vocabulary)
        train = train.take(train.fits())
    vocabulary, train = (
        train.vocabulary,
        dataclasses.replace(train, equal_shares=config.equal_shares),
    )
    if not len(train):
        raise UserError(f"no training sentence fits this model's {vocabulary.longest} tokens")
    valid = splits["valid"].sample(config.validation_size, config.equal_shares)

    summary = f"kept {len(train):,} training sentences"
    if dropped := len(examples) - len(train):
        limit = config.max_length or vocabulary.longest
        summary += f", dropped {dropped:,} longer than {limit} tokens (--max-length)"
    kind = BytePairs.name if config.pretrained else config.tokens
    report = [
        *reader.notes,
        f"{summary}; {len(splits['valid']):,} to validate, {len(splits['test']):,} to test",
        f"{len(vocabulary.tokenizer.words):,} {kind} tokens cover"
        f" {np.mean(train.rows.ids != UNKNOWN):.1%} of the training text",
        *(f"labels of {name}: {listed(v, 12)}" for name, v in vocabulary.labels.values.items()),
    ]
    held_out = Dataset.of(valid, vocabulary)
    return Corpus(vocabulary, train, held_out, splits, report, reader.column_names)


def _with_new_vocabulary(examples: Examples, config: Config, old: Vocabulary | None) -> Dataset:
    """The examples that are short enough, under a vocabulary learned from them."""
    names = {label_words(cell) for cells in examples.columns.values() for cell in set(cells)}
    vocabulary, rows = _learn(examples.text, config, old, sorted(filter(None, names)))
    inputs = None
    if examples.inputs is not None:
        reading, inputs = _learn(examples.inputs, config, old.inputs if old else None)
        vocabulary = dataclasses.replace(vocabulary, inputs=reading)
    unlabelled = np.zeros((len(examples), 0), np.int32)
    data = Dataset(vocabulary, rows, examples.groups, unlabelled, inputs)
    fits = data.fits()
    data, columns = data.take(fits), {name: cells[fits] for name, cells in examples.columns.items()}
    weights = 1 / np.bincount(data.groups)[data.groups] ** config.equal_shares
    labels = Labels.found_in(columns, weights)
    vocabulary = dataclasses.replace(vocabulary, labels=labels)
    return dataclasses.replace(
        data, vocabulary=vocabulary, labels=labels.numbered(columns, len(data))
    )


def _learn(
    text: Text, config: Config, old: Vocabulary | None, labels: Sequence[str] = ()
) -> tuple[Vocabulary, Ragged]:
    """A vocabulary for one side of the text, and that side encoded."""
    if config.tokens != "char" and is_unspaced(text):
        raise UserError("this text has no spaces between its words; pass --tokens char")
    scale = CHARACTERS_PER_WORD if config.tokens == "char" else 1
    most, case = config.max_length or scale * LONGEST_LIMIT, (config.lowercase, config.keep_case)
    tokenizer: Tokenizer
    if old is not None:
        tokenizer = old.tokenizer.extended(text, config.vocab_size, most)
        rows = tokenizer.encode(text)
    elif config.pretrained:
        model = fetch_generator(config.generator)
        limits = (config.vocab_size, most, config.lowercase)
        tokenizer, rows = BytePairs.of(model, text, *limits, also=labels)
    else:
        tokenizer, rows = TOKENIZERS[config.tokens].learn(text, config.vocab_size, most, *case)
    if isinstance(tokenizer, BytePairs):
        most = min(most, tokenizer.architecture.positions - 2)  # it also reads a start and an end
    enough = int(np.quantile(rows.lengths, KEPT_SHARE, method="higher"))
    limit = min(config.max_length or max(enough, scale * SHORTEST_LIMIT), most)
    lengths = rows.lengths[rows.lengths <= limit]
    if len(lengths) < len(rows) / 2:
        advice = "" if config.split_sentences else "cut prose with --split-sentences, or "
        raise UserError(
            f"{1 - len(lengths) / len(rows):.0%} of the lines have more than {limit} tokens:"
            f" {advice}pass --max-length {min(enough, 2048)}"
        )
    # The size of the latent code may follow from it, so it stays as it was.
    mean_length = old.mean_length if old else round(float(lengths.mean()), 2)
    return Vocabulary(tokenizer, int(lengths.max()), mean_length=mean_length), rows
