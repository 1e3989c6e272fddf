"""SeqGAN (Yu et al. 2017): a language model, then policy gradient on a discriminator's verdict."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    FINE_TUNING_PRESETS,
    LikelihoodConfig,
    PolicyConfig,
)

from . import lm

DISCRIMINATORS = {  # filters, and their windows
    "small": ([64] * 5, [1, 2, 3, 4, 5]),
    "authors": ([100, *[200] * 4, *[100] * 5, 160, 160], [*range(1, 11), 15, 20]),
}


@dataclass(frozen=True, kw_only=True)
class SeqGANConfig(PolicyConfig, LikelihoodConfig):
    """SeqGAN's discriminator."""

    discriminator_steps: int = option(400, "steps of D's pre-training", 0)
    discriminator_rate: float = option(3e-3, "D's learning rate")
    pretraining_rate: float | None = option(None, "that of its pre-training, if another")
    discriminator_size: Literal["small", "authors"] = option(
        "small", "320 filters of widths 1 to 5, or the authors' 1,720 of widths 1 to 20"
    )
    discriminator_dropout: float = option(0.25, "before D's last layer", 0, 0.9)
    discriminator_l2: float = option(0.0, "weight of the L2 term on D's last layer")
    round_steps: int = option(1, "steps of D, on fresh samples, after each policy step", 1)


def networks(config: SeqGANConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import HighwayDiscriminator, SentenceCNN

    sizes, options = DISCRIMINATORS[config.discriminator_size], config.network_options
    cnn = SentenceCNN(len(vocabulary), 64, *sizes, name="discriminator_cnn", **options)
    return lm.networks(config, vocabulary) | {"discriminator": HighwayDiscriminator(cnn, **options)}


def stages(config: SeqGANConfig) -> list[Stage]:
    from textgan_tf.objectives import DiscriminatorPretraining, SeqGAN

    def build(kind: type, options: dict[str, Any], networks: Networks) -> Any:
        return kind(
            networks["generator"],
            networks["discriminator"],
            config.discriminator_dropout,
            config.discriminator_l2,
            **options,
        )

    def find_shortest(objective: SeqGAN, corpus: Any) -> None:
        objective.shortest = int(corpus.train.rows.lengths.min())

    pretraining = partial(build, DiscriminatorPretraining, config.objective_options)
    seqgan = partial(build, SeqGAN, config.policy_options | {"round_steps": config.round_steps})
    rates = {"generator": config.policy_rate, "discriminator": config.discriminator_rate}
    steps = config.policy_steps * config.round_steps
    first_rate = config.pretraining_rate or config.discriminator_rate
    return [
        *lm.stages(config),
        Stage("discriminator", pretraining, config.discriminator_steps, first_rate),
        Stage("policy", seqgan, steps, rates, judge="samples", prepare=find_shortest),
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
        "discriminator_steps": 50 * 3 * 10_000 // 64,
        "policy_rate": 0.01,
        "policy_steps": 200,
    },
)
_ROUND = {"discriminator_l2": 0.2, "rollouts": 16}
# The authors' D trains for 23,000 steps, and then moves slowly. A higher rate shortens the first.
_SHORT = _ROUND | {"pretraining_rate": 1e-3, "discriminator_rate": 1e-4, "policy_rate": 2e-4}
_SHORT |= {"round_steps": 3, "rollouts": 4}
PAPER_METHOD = overlay(
    {},
    tiny=_ROUND | {"round_steps": 3, "rollouts": 2},
    quick=_SHORT,
    standard={**lm.PAPER_METHOD["standard"], **_SHORT}
    | {"discriminator_steps": 1000, "policy_steps": 100},
    large=_ROUND | {"round_steps": 150, "policy_rate": 5e-4, "policy_steps": 200},
    paper=_ROUND | {"round_steps": 5 * 3 * 10_000 // 64},  # 5 x 3 epochs of 10,000 samples
)
_FEW_ROLLOUTS = {"policy_rate": 1e-5, "policy_batch_size": 16, "rollouts": 1}
PRETRAINED = overlay(
    FINE_TUNING_PRESETS,
    tiny={"discriminator_steps": 4},
    quick=_FEW_ROLLOUTS | {"discriminator_steps": 100, "policy_steps": 20},
    standard=_FEW_ROLLOUTS | {"discriminator_steps": 400, "policy_steps": 80},
    large={"policy_rate": 1e-5, "rollouts": 4},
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
        paper_method=PAPER_METHOD,
        pretrained=PRETRAINED,
    )
)
