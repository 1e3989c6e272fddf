"""A language model: the control that every other model should be held against."""

from dataclasses import dataclass
from functools import partial

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    FINE_TUNING_PRESETS,
    LIKELIHOOD_PRESETS,
    LabelledConfig,
    LikelihoodConfig,
)


@dataclass(frozen=True, kw_only=True)
class LanguageModelConfig(LikelihoodConfig, LabelledConfig):
    """The language model."""


def networks(config: LikelihoodConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import NoPrior
    from textgan_tf.networks.builders import make_decoder, prior_options

    prior = NoPrior(1, **prior_options(config, vocabulary))
    return {"prior": prior, "generator": make_decoder(config, vocabulary, prior.latent_size)}


def stages(config: LikelihoodConfig) -> list[Stage]:
    from textgan_tf.objectives.likelihood import Likelihood

    return [config.teacher_forcing("mle", partial(Likelihood, config), LikelihoodConfig)]


PRESETS = overlay(
    LIKELIHOOD_PRESETS,
    # With no encoder a step is cheaper, and there is no game: these match TextGAN's time.
    quick={"train_steps": 3000, "train_epochs": 16, "dropout": 0.45},
    standard={"train_steps": 9000, "train_epochs": 16, "dropout": 0.55},
    paper={"learning_rate": 2e-3, "decay": True},  # not in the paper, so tuned
)
# It has no authors to follow. It gets the steps of the other baselines, and is SeqGAN's start.
PAPER_METHOD = overlay({}, standard={"train_steps": 5000}, paper={"keep": "best"})
PRETRAINED = overlay(
    FINE_TUNING_PRESETS, quick={"train_steps": 700}, standard={"train_steps": 1600}
)

register(
    Recipe(
        "lm",
        "a plain language model, to compare the others with",
        LanguageModelConfig,
        networks,
        stages,
        PRESETS,
        temperature=1.0,
        paper_method=PAPER_METHOD,
        pretrained=PRETRAINED,
    )
)
