"""Training, validation and test text, with the vocabulary that encodes it."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from textgan_tf.config import Config
from textgan_tf.data import UNKNOWN
from textgan_tf.data.batches import Dataset
from textgan_tf.data.labels import Labels
from textgan_tf.data.sources import Examples, Sources, read_splits
from textgan_tf.data.text import Text, digest, scramble
from textgan_tf.data.vocabulary import Vocabulary, choose_words
from textgan_tf.errors import UserError
from textgan_tf.training.reward import Reward

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    train: Dataset
    valid: Dataset  # an equal share of each source, `validation_size` at most
    splits: dict[str, Examples]  # whole, before any sentence was dropped for its length
    report: list[str]
    reward: Reward | None = None  # what fine-tuning learns from, beside the text

    @cached_property
    def train_hashes(self) -> np.ndarray:
        return np.unique(self.splits["train"].text.hashes)

    @cached_property
    def digests(self) -> dict[str, str]:
        digests = {name: examples_digest(examples) for name, examples in self.splits.items()}
        return digests | {"labels": digest(self.train.labels)}


def examples_digest(examples: Examples) -> str:
    inputs = [examples.pairs.inputs.hashes] if examples.pairs else []
    return digest(examples.text.hashes, examples.groups, *inputs)


def load_corpus(sources: Sources, config: Config, vocabulary: Vocabulary | None = None) -> Corpus:
    """Read and split the text. Given a `vocabulary`, keep it instead of building one."""
    report: list[str] = []
    splits = read_splits(sources, config, report)
    train = splits["train"]
    fits = np.ones(len(train), bool)
    for side in (train.text, *([train.pairs.inputs] if train.pairs else [])):
        _check_tokens_suit(side, config)
        fits &= _which_fit(side.rows.lengths, config)
    fitting = train.take(fits)
    if vocabulary is None:
        vocabulary = dataclasses.replace(
            _vocabulary_of(fitting.text, config),
            labels=_labels_of(fitting),
            inputs=_vocabulary_of(fitting.pairs.inputs, config) if fitting.pairs else None,
        )
    dataset = Dataset.of(fitting, vocabulary).fitting()
    if not len(dataset):
        raise UserError(f"no training sentence fits this model's {vocabulary.longest} tokens")
    valid = Dataset.of(equal_shares(splits["valid"], config.validation_size), vocabulary)

    summary = f"kept {len(dataset):,} training sentences"
    if dropped := len(train) - len(dataset):
        summary += f", dropped {dropped:,} longer than {config.max_length} tokens (--max-length)"
    report += [
        f"{summary}; {len(splits['valid']):,} to validate, {len(splits['test']):,} to test",
        f"{len(vocabulary.words):,} {config.tokens} tokens cover"
        f" {np.mean(dataset.rows.ids != UNKNOWN):.1%} of the training text",
        *(f"labels of {name}: {', '.join(v)}" for name, v in vocabulary.labels.values.items()),
    ]
    return Corpus(vocabulary, dataset, valid, splits, report)


def equal_shares(examples: Examples, count: int) -> Examples:
    """Up to `count` sentences, in a fixed shuffled order that takes the sources in turn."""
    order = np.lexsort((scramble(np.arange(len(examples), dtype=np.uint64)), examples.groups))
    sorted_groups = examples.groups[order]
    turn = np.arange(len(order)) - np.searchsorted(sorted_groups, sorted_groups)
    return examples.take(order[np.argsort(turn, kind="stable")][:count])


def _vocabulary_of(text: Text, config: Config) -> Vocabulary:
    words = choose_words(text, config.vocab_size, config.tokens)
    vocabulary = Vocabulary(words, config.max_length, config.tokens, config.keep_case)
    lengths = vocabulary.encode(text).lengths  # subwords make sentences longer
    lengths = lengths[_which_fit(lengths, config)]
    return dataclasses.replace(
        vocabulary, longest=int(lengths.max()), mean_length=round(float(lengths.mean()), 2)
    )


def _which_fit(lengths: np.ndarray, config: Config) -> np.ndarray:
    """Which sentences are short enough. Most must be."""
    fits = lengths <= config.max_length
    if fits.mean() < 0.5:
        enough = np.quantile(lengths, 0.95, method="higher")
        raise UserError(
            f"{np.mean(~fits):.0%} of the lines have more than {config.max_length} tokens: cut"
            f" prose with --split-sentences, or pass --max-length {enough}"
        )
    return fits


def _labels_of(examples: Examples) -> Labels:
    return Labels.found_in(examples.columns, 1 / np.bincount(examples.groups)[examples.groups])


def _check_tokens_suit(text: Text, config: Config) -> None:
    if config.tokens == "char":
        return
    sample = text.rows.ids[:: len(text.rows.ids) // 5000 + 1]
    tokens = [text.words[token] for token in sample]
    unspaced = [len(token) for token in tokens if _UNSPACED.match(token)]
    if sum(unspaced) > 0.5 * sum(map(len, tokens)) and np.mean(unspaced) > 3.5:
        raise UserError("this text has no spaces between its words; pass --tokens char")
