"""VAEs with labels beside z: one that classifies (Kingma et al. 2014), and one that is also held
to the labels it is asked for (Hu et al. 2017)."""

from functools import partial

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import ClassifierConfig, ControlConfig, LabelledVariationalConfig

from . import vae


def networks(config: ClassifierConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.classifier import Classifier

    return vae.networks(config, vocabulary) | {"classifier": Classifier(config, vocabulary)}


def classifier_stages(config: ClassifierConfig) -> list[Stage]:
    from textgan_tf.objectives.classification import Classification
    from textgan_tf.objectives.likelihood import VariationalAutoencoder

    return [
        config.teacher_forcing("vae", VariationalAutoencoder, LabelledVariationalConfig),
        Stage(
            "classifier",
            partial(Classification, config),
            config.classifier_steps,
            config.classifier_rate,
            decay=True,
            judge="last",  # there may be too few held-out labels to choose by
            reads=ClassifierConfig,
        ),
    ]


def control_stages(config: ControlConfig) -> list[Stage]:
    from textgan_tf.objectives.control import Control

    limits = (config.control_steps, config.control_rate)
    control = Stage("control", partial(Control, config), *limits, decay=True, judge="last")
    return [*classifier_stages(config), control]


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
    )
)
