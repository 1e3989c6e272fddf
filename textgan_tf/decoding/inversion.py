"""Finds the latent code from which the generator, as it now is, writes a given sentence."""

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.networks.decoders import Decoder

RATE = 0.15
PULL = 0.02  # towards the starting code, so that the result stays where the generator is fluent


class Inverter:
    """Adam on the code, from the encoder's guess: the game moves G, and the encoder stays."""

    def __init__(self, generator: Decoder) -> None:
        def gradient(codes: Tensor, tokens: Tensor) -> Tensor:
            losses = generator.prepared().negative_log_likelihood
            return backend.gradient(lambda z: ops.sum(losses(z, tokens)), codes)

        self.gradient = backend.compiled(gradient, generator.variables)
        self.steps = generator.inversion_steps

    def __call__(self, guesses: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        codes, mean, square = guesses, np.zeros_like(guesses), np.zeros_like(guesses)
        for step in range(1, self.steps + 1):
            gradient = self.gradient(codes, tokens) + PULL * (codes - guesses)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
            codes = codes - RATE * (1 - step / self.steps) * direction
        return codes
