"""Sentence pairs: translation, dialogue, headlines. Attention follows Bahdanau et al. (2015)."""

from dataclasses import dataclass
from typing import Literal

from textgan_tf.config import option
from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.errors import UserError
from textgan_tf.settings import (
    LIKELIHOOD_PRESETS,
    LikelihoodConfig,
    PairConfig,
)


@dataclass(frozen=True, kw_only=True)
class Seq2SeqConfig(LikelihoodConfig, PairConfig):
    """Sentence pairs (seq2seq)."""

    encoder: Literal["rnn", "cnn"] = option("rnn", "what reads the sentence")
    attention: bool = option(True, "look back at the input at every word")
    scheduled_sampling: float = option(
        0.0, "share of its input words that the generator samples itself, in the end", 0, 1
    )
    schedule_steps: int = option(2000, "steps over which that share rises from 0", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.attention and self.generator != "lstm":
            raise UserError(f"--generator {self.generator} cannot attend; add --no-attention")


def networks(config: Seq2SeqConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import AttentionDecoder, NoPrior, SequenceEncoder
    from textgan_tf.networks.builders import make_decoder

    assert vocabulary.inputs is not None
    encoder = SequenceEncoder(
        len(vocabulary.inputs),
        vocabulary.inputs.sequence_length,
        config.embedding_size,
        config.hidden_size,
        config.encoder,
        config.attention,
        **config.network_options,
    )
    kind = AttentionDecoder if config.attention else None
    generator = make_decoder(config, vocabulary, encoder.size, kind)
    # Not under "encoder", which would promise a latent space to sample and interpolate in.
    return {"reader": encoder, "prior": NoPrior(1), "generator": generator}


def stages(config: Seq2SeqConfig) -> list[Stage]:
    from textgan_tf.objectives import Seq2Seq

    def seq2seq(networks: Networks) -> Seq2Seq:
        schedule = (config.scheduled_sampling, config.schedule_steps)
        return Seq2Seq(
            networks["reader"], networks["generator"], *schedule, **config.teacher_forcing_options
        )

    # BLEU goes on rising after the validation loss has turned.
    return [config.teacher_forcing("seq2seq", seq2seq, Seq2SeqConfig, judge="samples")]


PRESETS = overlay(
    LIKELIHOOD_PRESETS,
    quick={"train_steps": 1600},
    standard={"train_steps": 7000, "train_epochs": 16, "dropout": 0.4, "validations": 8},
    paper={"learning_rate": 2e-3, "decay": True, "keep": "best", "dropout": 0.3},
)

register(
    Recipe(
        "seq2seq",
        "sentence pairs, with attention (Bahdanau et al.)",
        Seq2SeqConfig,
        networks,
        stages,
        PRESETS,
        needs="pairs",
    )
)
