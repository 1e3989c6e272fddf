"""Picking words from logits, without sorting the whole vocabulary."""

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.networks.decoders.tied import WORDS_PER_BLOCK
from textgan_tf.networks.sentences import MASK_VALUE, flatten_time, take_times


def _in_blocks(scores: Tensor, fill: float) -> Tensor:
    if missing := -scores.shape[1] % WORDS_PER_BLOCK:
        scores = ops.pad(scores, [(0, 0), (0, missing)], constant_values=fill)
    return ops.reshape(scores, (-1, scores.shape[1] // WORDS_PER_BLOCK, WORDS_PER_BLOCK))


def top_words(logits: Tensor, count: int) -> Tensor:
    """The ids of the `count` best words. They lie in the `count` blocks with the best maxima."""
    blocks = _in_blocks(ops.cast(logits, "float32"), 4 * MASK_VALUE)
    searched = min(count, blocks.shape[1])
    best_blocks = ops.top_k(ops.max(blocks, axis=2), searched)[1]
    near = ops.reshape(take_times(blocks, best_blocks), (-1, searched * WORDS_PER_BLOCK))
    best = ops.top_k(near, count)[1]
    block = ops.take_along_axis(best_blocks, best // WORDS_PER_BLOCK, axis=1)
    return block * WORDS_PER_BLOCK + best % WORDS_PER_BLOCK


def draw(weights: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """Invert each row's cumulative weights at `uniform`.

    Returns the index, and how far into its weight the draw fell: a fresh uniform number.
    """
    totals = ops.cumsum(weights, axis=1)
    target = ops.minimum(uniform, 0.999999)[:, None] * totals[:, -1:]
    index = ops.sum(ops.cast(totals <= target, "int32"), axis=1, keepdims=True)
    index = ops.minimum(index, weights.shape[1] - 1)
    beyond = ops.take_along_axis(totals, index, axis=1) - target
    rest = 1 - beyond / ops.take_along_axis(weights, index, axis=1)
    return index[:, 0], ops.relu(rest[:, 0])


def sample_word(logits: Tensor, uniform: Tensor) -> Tensor:
    """Draw a block of the vocabulary, then a word in it."""
    blocks = _in_blocks(ops.softmax(logits), 0.0)
    # A matmul adds in float32, without a float32 copy of the whole vocabulary.
    sums = ops.matmul(flatten_time(blocks), ops.ones((WORDS_PER_BLOCK, 1), blocks.dtype))
    block, uniform = draw(ops.cast(ops.reshape(sums, (-1, blocks.shape[1])), "float32"), uniform)
    words = ops.cast(take_times(blocks, block[:, None])[:, 0], "float32")
    return block * WORDS_PER_BLOCK + draw(words, uniform)[0]


def sample_from_top(
    logits: Tensor, uniform: Tensor, searched: int, top_k: Tensor, top_p: Tensor
) -> Tensor:
    """Draw among the `top_k` best words, cut to the fewest that hold `top_p` of their mass.

    Only `searched`, which is at least `top_k`, need be known when the graph is traced.
    """
    scores, ids = ops.top_k(ops.cast(logits, "float32"), min(searched, logits.shape[1]))
    is_kept = ops.arange(scores.shape[1], dtype="int32") < top_k
    weights = ops.softmax(ops.where(is_kept, scores, float("-inf")))
    weights = ops.where(ops.cumsum(weights, axis=1) - weights < top_p, weights, 0.0)
    return ops.take_along_axis(ids, draw(weights, uniform)[0][:, None], axis=1)[:, 0]
