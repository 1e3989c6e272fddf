"""The judge: a pretrained model that took no part in training, and the real text as it sees it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import regex

from textgan_tf import backend
from textgan_tf.config.options import checked
from textgan_tf.console import say
from textgan_tf.data.hub import Pretrained, fetch
from textgan_tf.data.text import Text
from textgan_tf.data.tokenizers import BytePairs
from textgan_tf.data.tokenizers.scoring import CLITIC, ScoreTokenizer
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError

if TYPE_CHECKING:
    from textgan_tf.metrics.judged import Measured

DEFAULT = "smollm2"
LAYERS = 16  # the middle of a language model holds more about a sentence than its end does
FEWEST_SENTENCES, MOST_SENTENCES = 200, 3000
_ATTACHED = regex.compile(rf" (?=[.,;:!?]|{CLITIC})")


def find_judge(wanted: str | bool | None) -> Pretrained | None:
    """The model that `--judge` names, downloaded. True is the default one."""
    if wanted is None or wanted is False:
        return None
    name = DEFAULT if wanted is True else checked("judge", str(wanted), str)
    return fetch(name, "--judge", ("llama", "gpt2", "bert"))


def require_independent(judge: Pretrained | None, of_a_run: Vocabulary) -> None:
    """A run with a pretrained generator was trained in that model's features."""
    tokenizer, family = of_a_run.tokenizer, judge and judge.architecture.family
    if judge and isinstance(tokenizer, BytePairs) and tokenizer.architecture.family == family:
        other = "distilgpt2" if family == "llama" else DEFAULT
        raise UserError(
            f"the judge {judge.name} is of the generator's own family, so it is not independent;"
            f" pass --judge {other}"
        )


class Judge:
    """Sets sentences against as many references. Its scores depend on that count.

    Args:
        model: See `find_judge`.
        references: Real sentences.
        samples: How many sentences each row has.
    """

    def __init__(self, model: Pretrained, references: Text, samples: int) -> None:
        self.model, self.count = model, min(samples, len(references), MOST_SENTENCES)
        if self.count < FEWEST_SENTENCES:
            raise UserError(
                f"--judge needs at least {FEWEST_SENTENCES} samples and as many references, and"
                f" has {samples:,} and {len(references):,}"
            )
        order = references.shuffled()
        self.references, self.unused = (order.take(r) for r in _split(len(order), self.count))

    def __str__(self) -> str:
        layers = min(self.model.architecture.layers, LAYERS)
        return f"{self.model},layers={layers},sentences={self.count}"

    def __call__(self, samples: Text) -> dict[str, "Measured"]:
        from textgan_tf.metrics.judged import judged_scores

        chosen = samples.shuffled().take(np.arange(self.count))
        return judged_scores(self._real, self._embedder(levelled(chosen)))

    def on_real_text(self, *others: Text | None) -> dict[str, "Measured"]:
        """The scores of the references that it does not use, made up from `others` if too few."""
        parts = [self.unused, *(text.shuffled() for text in others if text is not None)]
        real = Text.concatenate([part.take(_split(len(part), self.count)[0]) for part in parts])
        if len(real) >= self.count:
            return self(real.take(np.arange(self.count)))
        say(
            f"no row of real text for the judge: that needs {self.count - len(real):,} more"
            " sentences in --references or --train"
        )
        return {}

    @cached_property
    def _embedder(self) -> Any:
        say(f"judge: {self.model.name}, on {self.count:,} sentences a row")
        backend.start()
        from textgan_tf.networks.pretrained.embedder import SentenceEmbedder

        return SentenceEmbedder.of(self.model, LAYERS)

    @cached_property
    def _real(self) -> np.ndarray:
        return self._embedder(levelled(self.references))


def levelled(text: Text) -> list[str]:
    """In lower case and with one way of spacing punctuation, so that only the wording counts."""
    return [_ATTACHED.sub("", " ".join(words)) for words in ScoreTokenizer()(text).sentences()]


def _split(length: int, count: int) -> list[np.ndarray]:
    return np.split(np.arange(length), [count])
