"""The models that train: `keras.Model` subclasses, each with its own `train_step`."""

from textgan_tf.objectives.autoencoder import Autoencoder
from textgan_tf.objectives.base import Objective
from textgan_tf.objectives.classification import Classification
from textgan_tf.objectives.control import ControlledVAE
from textgan_tf.objectives.likelihood import LanguageModel
from textgan_tf.objectives.sampled_textgan import SampledTextGAN
from textgan_tf.objectives.seq2seq import Seq2Seq
from textgan_tf.objectives.seqgan import DiscriminatorPretraining, SeqGAN
from textgan_tf.objectives.swap import SwapPretraining
from textgan_tf.objectives.textgan import CompressorPretraining, StandardGAN, TextGAN
from textgan_tf.objectives.tuning import RewardPolicy, Steering
from textgan_tf.objectives.vae import VAE

__all__ = [
    "VAE",
    "Autoencoder",
    "Classification",
    "ControlledVAE",
    "DiscriminatorPretraining",
    "LanguageModel",
    "Objective",
    "RewardPolicy",
    "SampledTextGAN",
    "Seq2Seq",
    "SeqGAN",
    "Steering",
    "SwapPretraining",
    "TextGAN",
    "CompressorPretraining",
    "StandardGAN",
]
