"""VAEs with labels beside z: one that classifies (Kingma et al. 2014), and one that is also held
to the labels it is asked for (Hu et al. 2017)."""

from dataclasses import dataclass

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    LabelledConfig,
)

from . import vae


@dataclass(frozen=True, kw_only=True)
class LabelledVariationalConfig(vae.VariationalConfig, LabelledConfig):
    """What the first stage reads."""


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(LabelledVariationalConfig):
    """The classifier (semi_vae, controlled_vae)."""

    classifier_steps: int = option(600, "steps of the classifier's training", 1)
    classifier_rate: float = option(2e-3, "the classifier's learning rate")
    classifier_dropout: float = option(0.3, "share of words and of features that it hides", 0, 0.9)
    unlabelled_weight: float = option(1.0, "weight of learning from its own guesses")


@dataclass(frozen=True, kw_only=True)
class ControlConfig(ClassifierConfig):
    """Control by the classifier (controlled_vae)."""

    control_steps: int = option(300, "steps in which the classifier teaches the generator", 0)
    control_rate: float = option(1e-3, "learning rate of those steps")
    attribute_weight: float = option(5.0, "lambda_c: weight of writing the asked labels")
    code_weight: float = option(0.1, "lambda_z: weight of keeping what z says")


def networks(config: ClassifierConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import Classifier
    from textgan_tf.networks.builders import make_features

    features = make_features(
        config, vocabulary, config.encoder, config.filters, "classifier_features"
    )
    classifier = Classifier(features, vocabulary.labels.layout.sizes, **config.network_options)
    return vae.networks(config, vocabulary) | {"classifier": classifier}


def classifier_stages(config: ClassifierConfig) -> list[Stage]:
    from textgan_tf.objectives import Classification

    def classification(networks: Networks) -> Classification:
        weights = (config.classifier_dropout, config.unlabelled_weight)
        return Classification(
            networks["classifier"], networks["encoder"], *weights, **config.objective_options
        )

    limits = (config.classifier_steps, config.classifier_rate)
    # The last step is kept, since there may be too few held-out labels to choose by.
    stage = Stage(
        "classifier", classification, *limits, decay=True, judge="last", reads=ClassifierConfig
    )
    return [*vae.stages(config, LabelledVariationalConfig), stage]


def control_stages(config: ControlConfig) -> list[Stage]:
    from textgan_tf.objectives import ControlledVAE

    def control(networks: Networks) -> ControlledVAE:
        return ControlledVAE(
            **{name: networks[name] for name in ("encoder", "generator", "prior", "classifier")},
            attribute_weight=config.attribute_weight,
            latent_weight=config.code_weight,
            **config.vae_options,
        )

    limits = (config.control_steps, config.control_rate)
    stage = Stage("control", control, *limits, decay=True, judge="last", prepare=config.fit_dropout)
    return [*classifier_stages(config), stage]


PRESETS = overlay(
    vae.PRESETS,
    tiny={"classifier_steps": 40, "classifier_rate": 1e-2},
    quick={"train_steps": 2000, "code_size": 32},
    standard={"train_steps": 6000, "code_size": 32, "classifier_steps": 1500},
    large={"classifier_steps": 10_000},
    paper={"classifier_steps": 10_000},
)
CONTROL_PRESETS = overlay(
    PRESETS,
    tiny={"control_steps": 20, "control_rate": 1e-2},
    standard={"control_steps": 800},
    large={"control_steps": 5000},
    paper={"control_steps": 5000},
)

register(
    Recipe(
        "semi_vae",
        "classifies from a few labels and much unlabelled text (Kingma et al.)",
        ClassifierConfig,
        networks,
        classifier_stages,
        PRESETS,
        needs="labels",
        paper_method=vae.PAPER_METHOD,
    )
)
register(
    Recipe(
        "controlled_vae",
        "writes and rewrites sentences with the labels you ask for (Hu et al.)",
        ControlConfig,
        networks,
        control_stages,
        CONTROL_PRESETS,
        needs="labels",
        paper_method=vae.PAPER_METHOD,
    )
)
