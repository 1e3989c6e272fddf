"""Writing whole sentences inside a graph, by argmax or by sampling."""

from collections.abc import Callable

from keras import ops

from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END, PAD
from textgan_tf.decoding.choose import sample_word, top_words
from textgan_tf.decoding.loop import unroll
from textgan_tf.networks.decoders import Decoder, State

Choose = Callable[[Tensor, Tensor], Tensor]  # (logits, a uniform number a row) -> (batch,) words


def best_word(logits: Tensor, uniform: Tensor) -> Tensor:
    return top_words(logits, 1)[:, 0]


def write(
    decoder: Decoder,
    z: Tensor,
    uniforms: Tensor,
    choose: Choose = sample_word,
    temperature: Tensor = None,
    prefix: Tensor = None,
) -> Tensor:
    """(batch, time) token ids: a sentence for each code, never an empty one.

    `uniforms` (batch, time) is the only randomness. `prefix` (time,) holds the tokens that every
    sentence begins with, and then padding.
    """

    def next_word(time: Tensor, outputs: Tensor, uniform: Tensor) -> Tensor:
        words = choose(decoder.logits(outputs, temperature, may_end=time > 0), uniform)
        if prefix is None:
            return words
        return ops.where(ops.equal(given := ops.take(prefix, time), PAD), words, given)

    room = ops.zeros_like(uniforms[:, 0], "int32") + uniforms.shape[1]
    return _write_on(decoder, decoder.writing_state(z), next_word, uniforms, room)


def continue_from(decoder: Decoder, state: State, uniforms: Tensor, room: Tensor) -> Tensor:
    """Sample until the end token, or until a row has written its (batch,) `room` of tokens."""

    def next_word(time: Tensor, outputs: Tensor, uniform: Tensor) -> Tensor:
        return sample_word(decoder.logits(outputs), uniform)

    return _write_on(decoder, state, next_word, uniforms, room)


def _write_on(
    decoder: Decoder, state: State, next_word: Callable[..., Tensor], uniforms: Tensor, room: Tensor
) -> Tensor:
    def step(time: Tensor, row_wise: Tree) -> tuple[Tree, Tensor, Tensor]:
        state, uniforms, room = row_wise
        words = next_word(time, decoder.output(state), ops.take(uniforms, time, axis=1))
        go_on = ops.logical_and(ops.not_equal(words, END), time + 1 < room)
        return (decoder.step(state, decoder.embed(words)), uniforms, room), words, go_on

    return unroll(step, (state, uniforms, room), room > 0, ops.zeros_like(uniforms, "int32"))


def mix_in_samples(
    decoder: Decoder, z: Tensor, tokens: Tensor, replaced: Tensor, uniforms: Tensor
) -> Tensor:
    """Scheduled sampling: `tokens`, with a sampled word wherever `replaced`."""

    def step(time: Tensor, row_wise: Tree) -> tuple[Tree, Tensor, Tensor]:
        state, columns = row_wise
        given, is_replaced, uniform = (ops.take(column, time, axis=1) for column in columns)
        own = sample_word(decoder.logits(decoder.output(state)), uniform)
        words = ops.where(is_replaced, own, given)
        return (
            (decoder.step(state, decoder.embed(words)), columns),
            words,
            ops.not_equal(given, END),
        )

    first = (decoder.initial_state(z), (tokens, replaced, uniforms))
    return unroll(step, first, ops.not_equal(tokens[:, 0], PAD), ops.zeros_like(tokens))
