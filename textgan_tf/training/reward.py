"""What fine-tuning aims at: a user's function, or the labels of the text."""

import os
import pkgutil
import reprlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from textgan_tf.config import Config
from textgan_tf.data.corpus import Corpus
from textgan_tf.data.examples import Examples
from textgan_tf.data.labels import Labels
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers.scoring import ScoreTokenizer
from textgan_tf.errors import UserError
from textgan_tf.settings import TuningConfig

MOST_TO_FIT = 100_000
RewardFunction = Callable[[list[str]], Any]


@dataclass(frozen=True)
class Reward:
    """Gives a finite number for each sentence, or says why it cannot."""

    name: str
    function: RewardFunction
    is_probability: bool = False  # whether its numbers must lie from 0 to 1

    @classmethod
    def given(cls, reward: str | RewardFunction) -> "Reward":
        """From a callable, or from "module:function" as typed: never from a run folder."""
        if callable(reward):
            named = reward if hasattr(reward, "__qualname__") else type(reward)
            return cls(f"{named.__module__}:{named.__qualname__}", reward)
        if not isinstance(reward, str) or ":" not in reward:
            raise UserError(f"--reward must be module:function, not {reward!r}")
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            function = pkgutil.resolve_name(reward.replace(".py:", ":"))
        except Exception as error:
            raise UserError(f"cannot import --reward {reward}: {error!r}") from error
        return cls(reward, function)

    @classmethod
    def of_label(cls, label: str, examples: Examples, tokenizer: ScoreTokenizer) -> "Reward":
        """The probability of `label`, by logistic regression on words and pairs of words."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression

        if not examples.columns:
            raise UserError("--label needs labels: --label-column, or several --data files")
        labels = Labels.found_in(examples.columns, np.ones(len(examples)))
        wanted, rows = labels.parse(label), labels.numbered(examples.columns, len(examples))
        attribute = int(np.argmax(wanted))
        known = np.flatnonzero(rows[:, attribute] >= 0)
        known = np.random.default_rng(0).permutation(known)[:MOST_TO_FIT]
        is_wanted = rows[known, attribute] == wanted[attribute]
        if is_wanted.all() or not is_wanted.any():
            raise UserError(f"--label {label} has too few sentences, or too few without it")
        words = TfidfVectorizer(analyzer=lambda tokens: [*tokens, *map(" ".join, pairwise(tokens))])
        features = words.fit_transform(tokenizer(examples.text.take(known)).sentences())
        model = LogisticRegression(
            C=10, solver="liblinear", class_weight="balanced", random_state=0
        )
        model.fit(features, is_wanted)

        def probability(sentences: list[str]) -> np.ndarray:
            tokens = tokenizer(Text.from_lines(sentences)).sentences()
            return model.predict_proba(words.transform(tokens))[:, 1]

        return cls(label, probability)

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        try:
            returned = self.function(list(sentences))
            values = np.array(
                list(returned) if isinstance(returned, Iterator) else returned, np.float32
            )
        except Exception as error:
            raise UserError(
                f"the reward {self.name} failed on a list of sentences: {error!r}"
            ) from error
        if values.shape != (len(sentences),) or not np.isfinite(values).all():
            raise UserError(
                f"the reward {self.name} must take a list of sentences and return a finite number"
                f" for each; for {len(sentences)} it returned {reprlib.repr(returned)}"
            )
        if self.is_probability and (values.min() < 0 or values.max() > 1):
            raise UserError(
                f"to steer, the reward {self.name} must return True or False, or a probability"
                f" from 0 to 1; it returned {values.min():g} to {values.max():g}"
            )
        return values


def reward_for(config: Config, given: Reward | None, corpus: Corpus) -> Reward | None:
    """For fine-tuning: the given function, tried once; or else a classifier for the label."""
    if not isinstance(config, TuningConfig):
        return None
    train = corpus.splits["train"]
    if config.label is not None:
        return Reward.of_label(
            config.label, train, ScoreTokenizer.named(config.tokens, config.keep_case)
        )
    if given is None:
        raise UserError(
            f"pass --reward {config.reward} again: a run folder never chooses what code is run"
            if config.reward
            else "say what to aim at, with --reward module:function or --label VALUE"
        )
    given = replace(given, is_probability=config.wants_probabilities)
    given(train.text.spread(8).lines())
    return given
