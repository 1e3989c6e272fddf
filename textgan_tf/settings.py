"""The config bases that several families share. The defaults are the `quick` preset."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from textgan_tf.config import Config, option
from textgan_tf.config.recipe import Networks, Presets, Stage, overlay
from textgan_tf.errors import UserError

UNLIMITED = 10**9  # steps, where only the epochs count


@dataclass(frozen=True, kw_only=True)
class LabelledConfig(Config):
    """Labels, for a model that can be told what kind of sentence to write."""

    label_column: str | None = option(
        None, "the column of labels, or several joined by commas; an empty cell is unlabelled"
    )
    file_labels: bool = option(True, "label the sentences of several --data files by file name")
    fewest_per_label: int = option(3, "hold out no sentence of a label that it would leave fewer")
    label_words: bool = option(True, "a pretrained generator reads a label's words, then writes")
    label_model: str | None = option(
        None,
        "the pretrained model in which generate.py --per-label checks labels: minilm,"
        " hf://OWNER/NAME, a folder or none; unset, minilm if --generator is downloaded too",
    )

    @property
    def label_columns(self) -> list[str]:
        return [name.strip() for name in (self.label_column or "").split(",") if name.strip()]

    @property
    def labels_by_file(self) -> bool:
        return self.file_labels


@dataclass(frozen=True, kw_only=True)
class PairConfig(Config):
    """Pairs, for a model that writes one sentence in answer to another."""

    target_column: str | None = option(None, "the column of the sentences to write")


@dataclass(frozen=True, kw_only=True)
class LikelihoodConfig(Config):
    """Teacher forcing, which is every model's first stage."""

    train_steps: int = option(2000, "most steps of teacher forcing", 0)
    train_epochs: float = option(30, "most epochs of teacher forcing")
    learning_rate: float = option(4e-3, "of teacher forcing")
    decay: bool = option(True, "warm the rate of teacher forcing up, then lower it along a cosine")
    dropout: float = option(0.3, "on word vectors and outputs; less below 30 epochs", 0, 0.9)
    word_dropout: float = option(0.0, "share of the generator's input words that are hidden", 0, 1)

    @property
    def teacher_forcing_options(self) -> dict[str, Any]:
        """The arguments that every `TeacherForcing` objective takes."""
        return self.objective_options | {"dropout": self.dropout, "word_dropout": self.word_dropout}

    def dropout_for(self, sentences: int) -> float:
        """Text that is seen once cannot be memorised, and dropout would only slow learning."""
        epochs = min(self.train_steps * self.batch_size / sentences, self.train_epochs)
        return self.dropout * min(max(epochs - 1, 0) / 29, 1) ** 0.5

    def fit_dropout(self, objective: Any, corpus: Any) -> None:
        """For `Stage.prepare`."""
        objective.dropout = self.dropout_for(len(corpus.train))

    def teacher_forcing(
        self,
        name: str,
        objective: Callable[[Networks], Any],
        reads: type[Config],
        judge: Literal["loss", "samples", "last"] = "loss",
    ) -> Stage:
        """The stage that these settings describe."""
        limits = (self.train_steps, self.learning_rate, self.train_epochs, self.decay)
        return Stage(name, objective, *limits, judge, reads, self.fit_dropout)


@dataclass(frozen=True, kw_only=True)
class AutoencoderConfig(LikelihoodConfig):
    """Encoders."""

    filters: int = option(96, "CNN filters for each of the windows 3, 4 and 5", 1)


@dataclass(frozen=True, kw_only=True)
class PolicyConfig(Config):
    """Policy gradient (seqgan, reward)."""

    policy_steps: int = option(40, "steps of policy gradient", 0)
    policy_rate: float = option(5e-5, "learning rate of policy gradient")
    policy_batch_size: int = option(64, "sentences that a policy step samples", 2)
    rollouts: int = option(4, "roll-outs from each prefix", 1)
    rollout_lag: float = option(0.8, "share of its old weights the roll-out policy keeps", 0, 1)

    @property
    def policy_options(self) -> dict[str, Any]:
        """The arguments that every `PolicyGradient` objective takes."""
        own = {"rollouts": self.rollouts, "rollout_lag": self.rollout_lag}
        return self.objective_options | own | {"batch_size": self.policy_batch_size}


@dataclass(frozen=True, kw_only=True)
class TuningConfig(LabelledConfig, PairConfig):
    """Fine-tuning a --base run (reward, steer)."""

    reward: str | None = option(None, "module:function that scores a list of sentences")
    label: str | None = option(None, "or else aim at this label of the text: VALUE or COLUMN=VALUE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reward is not None and self.label is not None:
            raise UserError("give --reward or --label, not both")

    @property
    def wants_probabilities(self) -> bool:
        """Whether the reward must lie from 0 to 1."""
        return False


LIKELIHOOD_PRESETS: Presets = {
    "tiny": {"train_steps": 100, "learning_rate": 1e-2, "dropout": 0.0},
    "standard": {"train_steps": 7000, "learning_rate": 3e-3},
    "large": {"train_steps": 60_000, "learning_rate": 2e-3},
    "paper": {
        "train_steps": UNLIMITED,
        "train_epochs": 20,
        "learning_rate": 2e-4,
        "decay": False,
        "dropout": 0.0,
    },
}
# With a pretrained generator. More than a few epochs would make it recite the training text.
_FINE_TUNING = {"learning_rate": 2e-4, "dropout": 0.0, "train_epochs": 3}
FINE_TUNING_PRESETS: Presets = {
    "tiny": _FINE_TUNING | {"train_steps": 30},
    "quick": _FINE_TUNING | {"train_steps": 500},
    "standard": _FINE_TUNING | {"train_steps": 800},
    "large": _FINE_TUNING | {"train_steps": 20_000, "learning_rate": 1e-4},
}
AUTOENCODER_PRESETS = overlay(
    LIKELIHOOD_PRESETS, tiny={"filters": 16}, large={"filters": 300}, paper={"filters": 300}
)
