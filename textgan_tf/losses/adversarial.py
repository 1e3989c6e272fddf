"""The discriminators' terms."""

from keras import ops

from textgan_tf.backend import Tensor


def gan_value(real: Tensor, fake: Tensor, softness: float) -> Tensor:
    """L_GAN of equation 2, from D's probabilities, squeezed into [softness, 1 - softness]."""
    return _log_softened(real, softness) + _log_softened(1 - fake, softness)


def generator_gan_loss(fake: Tensor, softness: float) -> Tensor:
    """-log D(G(z)): the non-saturating loss of Goodfellow et al. (2014)."""
    return -_log_softened(fake, softness)


def _log_softened(probability: Tensor, softness: float) -> Tensor:
    softness = max(softness, 1e-7)
    return ops.mean(ops.log(softness + (1 - 2 * softness) * probability))


def accuracy(real: Tensor, fake: Tensor) -> Tensor:
    right = ops.concatenate([real > 0.5, fake <= 0.5])
    return ops.mean(ops.cast(right, "float32"))


def latent_reconstruction(z: Tensor, guesses: Tensor) -> Tensor:
    """L_recon: summed over the latent code, averaged over the batch."""
    return ops.mean(ops.sum(ops.square(guesses - z), axis=1))


def binary_cross_entropy(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """-L_GAN, from D's logits."""
    return ops.mean(ops.softplus(-real_logits) + ops.softplus(fake_logits))
