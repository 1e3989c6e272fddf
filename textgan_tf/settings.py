"""The settings that the objectives read. The defaults are the `quick` preset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from textgan_tf.config import Config, LabelledConfig, PairConfig, option
from textgan_tf.config.recipe import Presets, Stage, overlay
from textgan_tf.errors import UserError

UNLIMITED = 10**9  # steps, where only the epochs count


@dataclass(frozen=True, kw_only=True)
class LikelihoodConfig(Config):
    train_steps: int = option(2000, "most steps of teacher forcing", 0)
    train_epochs: float = option(30, "most epochs of teacher forcing")
    learning_rate: float = option(4e-3, "of teacher forcing")
    decay: bool = option(True, "warm the rate of teacher forcing up, then lower it along a cosine")
    dropout: float = option(0.3, "on word vectors and LSTM outputs; less below 30 epochs", 0, 0.9)
    word_dropout: float = option(0.0, "share of the LSTM's input words that are hidden", 0, 1)

    def dropout_for(self, sentences: int) -> float:
        """Text that is seen once cannot be memorised, and dropout would only slow learning."""
        epochs = min(self.train_steps * self.batch_size / sentences, self.train_epochs)
        return self.dropout * min(max(epochs - 1, 0) / 29, 1) ** 0.5

    def teacher_forcing(
        self, name: str, objective: Callable[..., Any], reads: type[Config]
    ) -> Stage:
        """The stage that these settings describe."""
        limits = (self.train_steps, self.learning_rate, self.train_epochs, self.decay)
        return Stage(name, partial(objective, self), *limits, judge="loss", reads=reads)


@dataclass(frozen=True, kw_only=True)
class AutoencoderConfig(LikelihoodConfig):
    filters: int = option(96, "CNN filters for each of the windows 3, 4 and 5", 1)


@dataclass(frozen=True, kw_only=True)
class VariationalConfig(AutoencoderConfig):
    encoder: Literal["rnn", "cnn"] = option("cnn", "what reads the sentence")
    code_size: int = option(48, "dimensions of z", 1)
    anneal_steps: int = option(1000, "steps over which the KL weight rises to 1", 1)
    free_bits: float = option(0.8, "nats of information in each dimension that cost nothing")


@dataclass(frozen=True, kw_only=True)
class Seq2SeqConfig(LikelihoodConfig, PairConfig):
    encoder: Literal["rnn", "cnn"] = option("rnn", "what reads the sentence")
    attention: bool = option(True, "look back at the input at every word")
    scheduled_sampling: float = option(
        0.0, "share of the LSTM's input words that it samples itself, in the end", 0, 1
    )
    schedule_steps: int = option(2000, "steps over which that share rises from 0", 1)


@dataclass(frozen=True, kw_only=True)
class LabelledVariationalConfig(VariationalConfig, LabelledConfig):
    pass


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(LabelledVariationalConfig):
    classifier_steps: int = option(600, "steps of the classifier's training", 1)
    classifier_rate: float = option(2e-3, "the classifier's learning rate")
    classifier_dropout: float = option(0.3, "share of words and of features that it hides", 0, 0.9)
    unlabelled_weight: float = option(1.0, "weight of learning from its own guesses")


@dataclass(frozen=True, kw_only=True)
class ControlConfig(ClassifierConfig):
    control_steps: int = option(300, "steps in which the classifier teaches the generator", 0)
    control_rate: float = option(1e-3, "learning rate of those steps")
    attribute_weight: float = option(5.0, "lambda_c: weight of writing the asked labels")
    code_weight: float = option(0.1, "lambda_z: weight of keeping what z says")


@dataclass(frozen=True, kw_only=True)
class NoisyCodeConfig(AutoencoderConfig):
    encoder: Literal["rnn", "cnn"] = option("cnn", "what reads the sentence")
    code_size: int | None = option(
        None, "dimensions of z; unset, 3 for each word of a mean sentence", 1
    )
    code_noise: float = option(0.55, "deviation of the noise added to codes in pre-training")
    prior_noise: float = option(0.2, "deviation of the noise that the fitted prior allows for")


@dataclass(frozen=True, kw_only=True)
class ClusterConfig(NoisyCodeConfig):
    max_clusters: int = option(12, "most clusters at the top", 1, 100)
    max_branches: int = option(6, "most clusters inside each", 1, 100)


@dataclass(frozen=True, kw_only=True)
class CodeConfig(NoisyCodeConfig, LabelledConfig):
    start: Literal["fitted", "paper"] = option(
        "fitted", "a small noisy code with a fitted prior, or the paper's features with U(-1, 1)"
    )
    prior_parts: int = option(16, "Gaussians in the fitted prior", 1)


@dataclass(frozen=True, kw_only=True)
class SwapConfig(CodeConfig):
    swap_steps: int = option(200, "most steps of D's pre-training on swapped words", 0)
    swap_rate: float = option(2e-3, "learning rate of D's pre-training")
    head_size: int = option(200, "hidden units of the real/fake head", 1)
    batch_norm: bool = option(False, "normalise D's features before the tanh")
    soft_labels: float = option(0.01, "D's probability stays this far from 0 and 1", 0, 0.49)


@dataclass(frozen=True, kw_only=True)
class WarmupConfig(SwapConfig):
    warmup_steps: int = option(0, "most steps of the mean-matching warm-up", 0)
    warmup_length: int = option(15, "generated sentences are cut here in the warm-up", 1)
    generator_rate: float = option(3e-4, "G's learning rate in the game")
    discriminator_rate: float = option(1e-3, "D's learning rate in the game")
    generator_steps: int = option(5, "K: generator steps to one of the discriminator", 1)
    sharpness: float = option(2.0, "L of the soft-argmax", 1e-6)
    straight_through: int = option(
        8, "write by argmax, and pass the gradient through this many best words; 0 is soft-argmax"
    )
    known_only: bool = option(True, "play on sentences without unknown words")
    likelihood_weight: float = option(0.03, "weight of the autoencoder's loss in G's loss")
    habit_weight: float = option(4.0, "weight of matching how often sentences end and repeat")
    reconstruction_weight: float = option(0.01, "lambda_r of equation 2")
    matching_weight: float = option(0.001, "lambda_m of equation 2")


@dataclass(frozen=True, kw_only=True)
class GameConfig(WarmupConfig):
    game_steps: int = option(300, "most generator steps of the game", 0)
    game_decay: bool = option(True, "lower the game's learning rates along a cosine")
    game_epochs: float = option(50, "most epochs of the game")
    matching: str = option("mmd", "G's loss: mean, covariance, mmd, or a registered one")
    compressed_size: int = option(0, "match this many compressed features; 0 matches them all")
    bandwidth: float | None = option(
        None, "the middle one of the five kernels; unset, the running median distance", 1e-6
    )
    window: int = option(20, "batches that the moving statistics remember", 1)
    ridge: float = option(0.1, "added to the diagonal of the covariances", 1e-6)


@dataclass(frozen=True, kw_only=True)
class PolicyConfig(Config):
    policy_steps: int = option(40, "steps of policy gradient", 0)
    policy_rate: float = option(5e-5, "learning rate of policy gradient")
    policy_batch_size: int = option(64, "sentences that a policy step samples", 2)
    rollouts: int = option(4, "roll-outs from each prefix", 1)
    rollout_lag: float = option(0.8, "share of its old weights the roll-out policy keeps", 0, 1)


@dataclass(frozen=True, kw_only=True)
class SeqGANConfig(PolicyConfig, LikelihoodConfig):
    discriminator_steps: int = option(400, "steps of D's pre-training", 0)
    discriminator_rate: float = option(3e-3, "D's learning rate")
    discriminator_size: Literal["small", "authors"] = option(
        "small", "320 filters of widths 1 to 5, or the authors' 1,720 of widths 1 to 20"
    )
    discriminator_dropout: float = option(0.25, "before D's last layer", 0, 0.9)


@dataclass(frozen=True, kw_only=True)
class TuningConfig(LabelledConfig, PairConfig):
    """For a model that starts from a --base run, and aims at a reward or a label."""

    reward: str | None = option(None, "module:function that scores a list of sentences")
    label: str | None = option(None, "or else aim at this label of the text: VALUE or COLUMN=VALUE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reward is not None and self.label is not None:
            raise UserError("give --reward or --label, not both")


@dataclass(frozen=True, kw_only=True)
class RewardConfig(PolicyConfig, TuningConfig):
    kl_weight: float | None = option(
        None, "what a nat of KL from the base costs; unset, 0.1, or 0.03 if it has an encoder"
    )


@dataclass(frozen=True, kw_only=True)
class SteerConfig(TuningConfig):
    steer_steps: int = option(400, "steps of the actor and the critic", 1)
    steer_rate: float = option(2e-3, "their learning rate")
    steer_size: int = option(256, "their hidden units", 1)
    distance_weight: float = option(0.05, "weight of half the squared distance that a code moves")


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
AUTOENCODER_PRESETS = overlay(
    LIKELIHOOD_PRESETS, tiny={"filters": 16}, large={"filters": 300}, paper={"filters": 300}
)
