"""A VAE's KL term."""

from keras import ops

from textgan_tf.backend import Tensor


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL from N(mean, variance) to N(0, 1), for each element."""
    return 0.5 * (ops.square(mean) + ops.exp(log_variance) - 1 - log_variance)


def kl_with_free_bits(mean: Tensor, log_variance: Tensor, free_bits: float) -> Tensor:
    """The mean KL of (batch, size) posteriors, with some information at a flat price.

    Up to `free_bits` nats of each dimension's information cost nothing more. The rest of the KL
    still pulls the codes onto the prior.
    """
    signal = ops.var(mean, axis=0) / ops.mean(ops.exp(log_variance), axis=0)
    unused = ops.relu(free_bits - 0.5 * ops.log1p(signal))
    return ops.sum(ops.mean(gaussian_kl(mean, log_variance), axis=0) + unused)
