"""An autoencoder whose prior is a hierarchy of clusters, found without labels."""

from dataclasses import dataclass
from functools import partial

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    AUTOENCODER_PRESETS,
)

from . import noisy_code


@dataclass(frozen=True, kw_only=True)
class ClusterConfig(noisy_code.NoisyCodeConfig):
    """Clusters (cluster_ae)."""

    max_clusters: int = option(12, "most clusters at the top", 1, 100)
    max_branches: int = option(6, "most clusters inside each", 1, 100)


def networks(config: ClusterConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import HierarchyPrior

    limits = {"max_clusters": config.max_clusters, "max_branches": config.max_branches}
    return noisy_code.noisy_autoencoder(config, vocabulary, partial(HierarchyPrior, **limits))


def stages(config: ClusterConfig) -> list[Stage]:
    return [noisy_code.autoencoder_stage(config, ClusterConfig)]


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
