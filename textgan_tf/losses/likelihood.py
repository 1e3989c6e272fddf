"""Likelihood terms."""

from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data import PAD
from textgan_tf.networks.generator import Cell
from textgan_tf.networks.parts import TOKENS_PER_BLOCK, flatten_time, lengths_of, look_up


def token_losses(cell: Cell, hidden: Tensor, tokens: Tensor) -> Tensor:
    """-log p of each (batch, time) token given the hidden state before it; 0 for padding."""
    flat_tokens = flatten_time(tokens)
    rows = backend.rows(ops.not_equal(flat_tokens, PAD), TOKENS_PER_BLOCK)
    targets, query = rows.take(flat_tokens), cell.query(rows.take(flatten_time(hidden)))

    probabilities = ops.stop_gradient(ops.softmax(cell.logits(query)))
    chosen = ops.take_along_axis(probabilities, targets[:, None], axis=1)[:, 0]
    value = -ops.log(ops.maximum(ops.cast(chosen, "float32"), 1e-37))
    # The gradient is that of query . (expected word - target word), with the probabilities held
    # still. Written so, the logits are touched by three matmuls and one softmax, and no more.
    expected = ops.cast(ops.matmul(probabilities, cell.low_words), "float32")
    slope = ops.sum(ops.cast(query, "float32") * (expected - look_up(cell.words, targets)), axis=1)

    losses = ops.where(ops.not_equal(targets, PAD), value + (slope - ops.stop_gradient(slope)), 0.0)
    return ops.reshape(rows.restore(losses), (-1, tokens.shape[1]))


def word_losses(
    cell: Cell,
    codes: Tensor,
    tokens: Tensor,
    input_mask: Tensor | None = None,
    hidden_mask: Tensor | None = None,
    fed: Tensor | None = None,
) -> Tensor:
    """`token_losses` with optional dropout masks. The LSTM is `fed` the tokens, unless told."""
    generator = cell.generator
    vectors = generator.low(look_up(generator.table, tokens if fed is None else fed))
    if input_mask is not None:
        vectors *= generator.low(input_mask)
    hidden = cell.follow(codes, vectors, lengths_of(tokens))
    if hidden_mask is not None:
        hidden *= generator.low(hidden_mask)
    return token_losses(cell, hidden, tokens)


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL from N(mean, variance) to N(0, 1), for each element."""
    return 0.5 * (ops.square(mean) + ops.exp(log_variance) - 1 - log_variance)
