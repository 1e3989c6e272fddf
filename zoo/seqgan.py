"""SeqGAN (Yu et al. 2017): a language model, then policy gradient on a discriminator's verdict."""

from functools import partial

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import SeqGANConfig

from . import lm

DISCRIMINATORS = {
    "small": ([64] * 5, [1, 2, 3, 4, 5]),
    "authors": ([100, *[200] * 4, *[100] * 5, 160, 160], [*range(1, 11), 15, 20]),
}


def networks(config: SeqGANConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.discriminator import HighwayDiscriminator

    filters, windows = DISCRIMINATORS[config.discriminator_size]
    discriminator = HighwayDiscriminator(config, vocabulary, filters, windows, embedding_size=64)
    return lm.networks(config, vocabulary) | {"discriminator": discriminator}


def stages(config: SeqGANConfig) -> list[Stage]:
    from textgan_tf.objectives.policy import SampleDiscrimination, SeqGAN

    rates = {"generator": config.policy_rate, "discriminator": config.discriminator_rate}
    return [
        *lm.stages(config),
        Stage(
            "discriminator",
            partial(SampleDiscrimination, config),
            config.discriminator_steps,
            rates,
        ),
        Stage("policy", partial(SeqGAN, config), config.policy_steps, rates, judge="samples"),
    ]


_AUTHORS = {"discriminator_size": "authors", "discriminator_rate": 1e-4, "rollouts": 16}
PRESETS = overlay(
    lm.PRESETS,
    tiny={"discriminator_steps": 10, "policy_steps": 4, "policy_batch_size": 16, "rollouts": 2},
    standard={"discriminator_steps": 2000, "policy_steps": 150},
    large=_AUTHORS | {"discriminator_steps": 5000, "policy_steps": 2000},
    paper=_AUTHORS
    | {
        "embedding_size": 32,
        "hidden_size": 32,
        "batch_size": 64,
        "train_epochs": 350,
        "learning_rate": 0.01,
        "decay": False,
        "keep": "last",
        "discriminator_steps": 50 * 3 * 10_000 // 64,
        "policy_rate": 0.01,
        "policy_steps": 200,
    },
)

register(
    Recipe(
        "seqgan",
        "SeqGAN: policy gradient with Monte Carlo roll-outs (Yu et al.)",
        SeqGANConfig,
        networks,
        stages,
        PRESETS,
        temperature=1.0,
    )
)
