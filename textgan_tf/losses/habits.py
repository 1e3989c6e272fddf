"""How often sentences end and repeat themselves: two things that max-pooling cannot see."""

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data import END
from textgan_tf.networks.sentences import sequence_mask

LONGEST_REPEAT = 3
WEIGHTS = np.array([3, 1, 1, 1], np.float32)  # or repeats would be cured by ending early
FLOOR = 0.005  # a rate this small counts as never


def habit_rates(tokens: Tensor, lengths: Tensor, ids: Tensor, probabilities: Tensor) -> Tensor:
    """The share of a batch's tokens that are the end; then, for n = 1 to 3, the share that
    complete an n-gram which their sentence already holds.

    Each position is a mixture of the candidates `ids`, after the actual `tokens`.
    """
    time = tokens.shape[1]
    same_word = ops.equal(tokens[:, :, None], tokens[:, None, :])
    is_candidate = ops.equal(ids[..., None], tokens[:, None, None, :])
    # same_context[b, t, s]: s is before t, and the n - 1 words before both are the same.
    same_context = ops.broadcast_to(ops.tri(time, k=-1, dtype="bool"), ops.shape(same_word))
    habits = [ops.equal(ids, END)]
    for _ in range(LONGEST_REPEAT):
        habits.append(ops.any(is_candidate & same_context[:, :, None, :], axis=3))
        same_context = ops.pad((same_context & same_word)[:, :-1, :-1], [(0, 0), (1, 0), (1, 0)])
    weights = probabilities * ops.cast(sequence_mask(lengths, time), "float32")[:, :, None]
    counts = ops.stack([ops.sum(weights * ops.cast(habit, "float32")) for habit in habits])
    return counts / ops.cast(ops.sum(lengths), "float32")


def habit_matching(real: Tensor, fake: Tensor) -> Tensor:
    """The symmetric KL divergence of each pair of `habit_rates`, weighted and summed."""
    return ops.sum((fake - real) * WEIGHTS * ops.log((fake + FLOOR) / (real + FLOOR)))
