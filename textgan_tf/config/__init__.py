"""Settings, recipes and the registry of models. Nothing here imports Keras."""

from textgan_tf.config.base import PRESETS, Config, TextSettings
from textgan_tf.config.options import Settings, flag, option

__all__ = ["PRESETS", "Config", "Settings", "TextSettings", "flag", "option"]
