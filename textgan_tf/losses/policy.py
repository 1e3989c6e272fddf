"""REINFORCE."""

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor


def advantages(values: Tensor, mask: Tensor) -> Tensor:
    """(batch, time) values less a baseline: the other sentences' mean value at the same time.

    The baseline leaves each sentence's own words out, so the gradient stays unbiased.
    """
    others = ops.sum(mask, axis=0) - mask
    baseline = (ops.sum(values * mask, axis=0) - values * mask) / ops.maximum(others, 1)
    return ops.where(others > 0, values - baseline, 0.0) * mask


def discounted(rewards: Tensor, discount: float) -> Tensor:
    """(batch, time): each word's reward, plus `discount` times the next word's return."""
    delays = np.subtract.outer(*[np.arange(rewards.shape[1])] * 2)
    return ops.matmul(rewards, np.tril(discount ** np.abs(delays)).astype("f4"))


def policy_loss(token_losses: Tensor, advantages: Tensor) -> Tensor:
    """The surrogate whose gradient is the policy gradient, from two (batch, time) tensors."""
    return ops.mean(ops.sum(token_losses * ops.stop_gradient(advantages), axis=1))
