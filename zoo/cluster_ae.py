"""An autoencoder whose prior is a hierarchy of clusters, found without labels."""

from dataclasses import replace

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import AUTOENCODER_PRESETS, ClusterConfig

from . import textgan


def networks(config: ClusterConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.hierarchy import HierarchyPrior

    return textgan.noisy_autoencoder(config, vocabulary, HierarchyPrior)


def stages(config: ClusterConfig) -> list[Stage]:
    from textgan_tf.objectives.likelihood import NoisyAutoencoder

    stage = config.teacher_forcing("autoencoder", NoisyAutoencoder, ClusterConfig)
    return [replace(stage, judge="last")]


register(
    Recipe(
        "cluster_ae",
        "autoencoder with clusters within clusters as its prior",
        ClusterConfig,
        networks,
        stages,
        overlay(AUTOENCODER_PRESETS, tiny={"code_size": 8}),
    )
)
