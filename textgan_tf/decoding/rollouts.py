"""SeqGAN's Monte Carlo search: what each prefix of a sentence is worth."""

import itertools
from collections.abc import Callable

from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.decoding.sampling import SAMPLE, continue_from
from textgan_tf.networks.generator import MOVING, Cell, State
from textgan_tf.networks.parts import flatten_time, lengths_of, look_up, within


def prefix_values(
    cell: Cell, codes: Tensor, tokens: Tensor, uniforms: Tensor, reward: Callable[[Tensor], Tensor]
) -> Tensor:
    """For each (batch, time) position, the mean reward of sentences that begin with it.

    `uniforms` is (batch, roll-outs, time, time). All prefixes of the batch go on together from
    their own LSTM states, one roll-out at a time, so memory does not grow with the roll-outs.
    """
    count, width = uniforms.shape[1], tokens.shape[1]
    lengths = lengths_of(tokens)
    unfinished = within(lengths - 1, width)
    rows = backend.rows(flatten_time(unfinished), 64)

    def by_prefix(tensor: Tensor) -> Tensor:
        return rows.take(flatten_time(tensor))

    first = cell.start(codes)
    moving = _states_after_each_word(cell, first, tokens, lengths)
    sentence = rows.take(ops.arange(ops.size(tokens), dtype="int32")) // width
    fixed = tree.map_structure(lambda part: look_up(part, sentence), first[MOVING:])
    state = State(*tree.map_structure(by_prefix, moving), *fixed)
    times = ops.arange(width, dtype="int32")
    given = by_prefix(ops.zeros_like(tokens) + times + 1)
    room = ops.where(by_prefix(unfinished), width - given, 0)
    prefixes = by_prefix(ops.repeat(tokens[:, None], width, axis=1))
    since_prefix = times - given[:, None]

    def add_rollout(index: Tensor, total: Tensor) -> Tensor:
        noise = by_prefix(ops.take(uniforms, index, axis=1))
        endings = continue_from(cell, state, SAMPLE, noise, room)
        endings = ops.take_along_axis(endings, ops.maximum(since_prefix, 0), axis=1)
        return total + reward(ops.where(since_prefix < 0, prefixes, endings))

    totals = ops.fori_loop(0, count, add_rollout, ops.zeros_like(room, "float32"))
    means = ops.reshape(rows.restore(totals / count), (-1, width))
    values = ops.where(unfinished, means, reward(tokens)[:, None])
    return ops.where(within(lengths, width), values, 0.0)


def _states_after_each_word(cell: Cell, first: State, tokens: Tensor, lengths: Tensor) -> Tree:
    def step(state: State, vectors: Tensor) -> tuple[State, Tensor]:
        state = cell.advance(state, vectors)
        parts = [ops.cast(part, "float32") for part in tree.flatten(state[:MOVING])]
        return state, ops.concatenate(parts, 1)

    vectors, like = look_up(cell.generator.table, tokens), tree.flatten(first[:MOVING])
    joined = backend.scan(step, first._replace(source=()), vectors, lengths)
    parts = ops.split(joined, list(itertools.accumulate(part.shape[1] for part in like))[:-1], 2)
    parts = [ops.cast(part, old.dtype) for part, old in zip(parts, like, strict=True)]
    return tree.pack_sequence_as(first[:MOVING], parts)
