"""Sentence pairs: translation, dialogue, headlines. Attention follows Bahdanau et al. (2015)."""

from dataclasses import replace

from textgan_tf.config.recipe import Networks, Recipe, Stage, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import LIKELIHOOD_PRESETS, Seq2SeqConfig


def networks(config: Seq2SeqConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks.attention import AttentiveGenerator
    from textgan_tf.networks.generator import Generator
    from textgan_tf.networks.priors import NoPrior
    from textgan_tf.networks.reader import Reader

    assert vocabulary.inputs is not None
    reader = Reader(config, vocabulary.inputs)
    generator = AttentiveGenerator if config.attention else Generator
    return {
        "reader": reader,
        "prior": NoPrior(config, vocabulary),
        "generator": generator(config, vocabulary, reader.size),
    }


def stages(config: Seq2SeqConfig) -> list[Stage]:
    from textgan_tf.objectives.seq2seq import Seq2Seq

    # BLEU goes on rising after the validation loss has turned.
    return [replace(config.teacher_forcing("seq2seq", Seq2Seq, Seq2SeqConfig), judge="samples")]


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
