"""Writing whole sentences, by argmax or by sampling."""

from collections.abc import Sequence

from keras import ops

from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END, PAD
from textgan_tf.decoding.choose import sample_from_top, sample_word, top_words
from textgan_tf.decoding.loop import unroll
from textgan_tf.decoding.rule import Rule
from textgan_tf.networks.generator import Cell, State

COLDEST = 1e-3
SAMPLE = Rule(temperature=1.0)


def choose(cell: Cell, query: Tensor, rule: Rule, uniform: Tensor) -> Tensor:
    if rule.temperature < COLDEST or rule.top_k == 1:
        return top_words(cell.logits(query), 1)[:, 0]
    logits = cell.logits(query if rule.temperature == 1 else query / rule.temperature)
    if rule.top_k or rule.top_p < 1:
        return sample_from_top(logits, uniform, rule.top_k, rule.top_p)
    return sample_word(logits, uniform)


def continue_from(
    cell: Cell, state: State, rule: Rule, uniforms: Tensor, room: Tensor, is_start: Tensor = False
) -> Tensor:
    """Write until the end token, or until a row has used its `room`.

    `uniforms` (batch, time) is the only randomness, and gives the result its shape. A sentence
    does not end at its start.
    """

    def step(time: Tensor, row_wise: Tree) -> tuple[Tree, Tensor, Tensor]:
        state, uniforms, room = row_wise
        query = cell.query(cell.output(state), ops.logical_and(is_start, ops.equal(time, 0)))
        words = choose(cell, query, rule, ops.take(uniforms, time, axis=1))
        state = cell.feed(state, words)
        go_on = ops.logical_and(ops.not_equal(words, END), time + 1 < room)
        return (state, uniforms, room), words, go_on

    return unroll(step, (state, uniforms, room), room > 0, ops.zeros_like(uniforms, "int32"))


def after_prefix(cell: Cell, codes: Tensor, prefix: Sequence[int]) -> State:
    state = cell.start(codes)
    for word in prefix:
        state = cell.feed(state, ops.zeros_like(state.hidden[:, 0], "int32") + word)
    return state


def write(
    cell: Cell, codes: Tensor, rule: Rule, uniforms: Tensor, prefix: Sequence[int] = ()
) -> Tensor:
    """A (batch, time) array of the token ids that follow `prefix`, one row for each code."""
    room = ops.zeros_like(uniforms[:, 0], "int32") + uniforms.shape[1] - len(prefix)
    return continue_from(cell, after_prefix(cell, codes, prefix), rule, uniforms, room, not prefix)


def mix_in_samples(
    cell: Cell, codes: Tensor, tokens: Tensor, replaced: Tensor, uniforms: Tensor
) -> Tensor:
    """Scheduled sampling: `tokens`, with a sampled word wherever `replaced`."""

    def step(time: Tensor, row_wise: Tree) -> tuple[Tree, Tensor, Tensor]:
        state, columns = row_wise
        given, is_replaced, uniform = (ops.take(column, time, axis=1) for column in columns)
        own = choose(cell, cell.query(cell.output(state)), SAMPLE, uniform)
        words = ops.where(is_replaced, own, given)
        return (cell.feed(state, words), columns), words, ops.not_equal(given, END)

    first = (cell.start(codes), (tokens, replaced, uniforms))
    return unroll(step, first, ops.not_equal(tokens[:, 0], PAD), ops.zeros_like(tokens))
