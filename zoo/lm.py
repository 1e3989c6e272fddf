"""An LSTM language model: the control that every other model should be held against."""

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import LIKELIHOOD_PRESETS, LikelihoodConfig


def networks(config: LikelihoodConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.generator import Generator
    from textgan_tf.networks.priors import NoPrior

    prior = NoPrior(config, vocabulary)
    return {"prior": prior, "generator": Generator(config, vocabulary, prior.code_size)}


def stages(config: LikelihoodConfig) -> list[Stage]:
    from textgan_tf.objectives.likelihood import Likelihood

    return [config.teacher_forcing("mle", Likelihood, LikelihoodConfig)]


PRESETS = overlay(
    LIKELIHOOD_PRESETS,
    # With no encoder a step is cheaper, and there is no game: these match TextGAN's time.
    quick={"train_steps": 3000, "train_epochs": 16, "dropout": 0.45},
    standard={"train_steps": 9000, "train_epochs": 16, "dropout": 0.55},
    paper={"learning_rate": 2e-3, "decay": True, "keep": "best"},  # not in the paper, so tuned
)

register(
    Recipe(
        "lm",
        "LSTM language model, the honest control",
        LikelihoodConfig,
        networks,
        stages,
        PRESETS,
        temperature=1.0,
    )
)
