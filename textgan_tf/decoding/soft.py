"""Soft-argmax (equation 8): sentences that gradients can pass through."""

from dataclasses import dataclass
from typing import NamedTuple

from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END
from textgan_tf.decoding.choose import top_words
from textgan_tf.decoding.loop import unroll
from textgan_tf.networks.generator import Cell, State
from textgan_tf.networks.parts import look_up


class SoftSentences(NamedTuple):
    """Each position is a mixture of some candidate words, or of all words if `ids` is None."""

    ids: Tensor | None  # (batch, time, candidates)
    shares: Tensor  # (batch, time, candidates or vocabulary)
    lengths: Tensor

    @property
    def tokens(self) -> Tensor:
        """The word with the largest share at each position."""
        best = ops.argmax(self.shares, axis=2)
        if self.ids is None:
            return best
        return ops.take_along_axis(self.ids, best[..., None], axis=2)[..., 0]

    def likeliest(self) -> tuple[Tensor, Tensor]:
        """The ids and shares of a few words at each position."""
        if self.ids is not None:
            return self.ids, self.shares
        shares, ids = ops.top_k(self.shares, min(8, self.shares.shape[2]))
        return ids, shares

    def embed(self, table: Tensor) -> Tensor:
        if self.ids is None:
            return ops.matmul(self.shares, table)
        return _mix(self.shares, look_up(table, self.ids))


def _mix(shares: Tensor, vectors: Tensor) -> Tensor:
    return ops.squeeze(ops.matmul(ops.expand_dims(shares, -2), vectors), -2)


def candidate_logits(cell: Cell, codes: Tensor, sentences: SoftSentences) -> Tensor:
    """The logits of each position's candidates, after the sentence's own best words."""
    vectors = look_up(cell.generator.table, sentences.tokens)
    query = ops.cast(cell.query(cell.follow(codes, vectors, sentences.lengths)), "float32")
    return ops.squeeze(ops.matmul(look_up(cell.words, sentences.ids), ops.expand_dims(query, 3)), 3)


def candidates_for(sharpness: float) -> int | None:
    """How many words hold all the mass that float32 can see; None if L is too small to say."""
    return 4 if sharpness >= 1000 else 8 if sharpness >= 100 else None


@dataclass(frozen=True)
class SoftArgmax:
    """`write` finds each step's best words; `differentiable` goes over those words alone.

    So the vocabulary is multiplied once, and never in the backward pass.
    """

    sharpness: float
    width: int
    candidates: int | None
    straight_through: bool = False  # the forward pass takes the best word outright

    def write(self, cell: Cell, codes: Tensor) -> SoftSentences:
        if self.candidates is None:
            return self._dense(cell, codes)
        count = min(self.candidates, cell.words.shape[0])

        def step(time: Tensor, state: State) -> tuple[State, Tree, Tensor]:
            query = cell.query(cell.output(state))
            ids = top_words(cell.logits(query), count)
            state, shares = self._step(cell, state, query, look_up(cell.words, ids))
            best = ops.take_along_axis(ids, ops.argmax(shares, axis=1)[:, None], axis=1)[:, 0]
            return state, (ids, shares, ops.ones_like(best)), ops.not_equal(best, END)

        shape = (ops.shape(codes)[0], self.width, count)
        blank = (ops.zeros(shape, "int32"), ops.zeros(shape), ops.zeros(shape[:2], "int32"))
        ids, shares, written = unroll(step, cell.start(codes), ops.ones(shape[:1], "bool"), blank)
        return SoftSentences(ids, shares, ops.sum(written, axis=1))

    def differentiable(self, cell: Cell, codes: Tensor, written: SoftSentences) -> SoftSentences:
        if written.ids is None:
            return self._dense(cell, codes)
        if self.straight_through:
            return self._straight_through(cell, codes, written)

        def step(state: State, words: Tensor) -> tuple[State, Tensor]:
            return self._step(cell, state, cell.query(cell.output(state)), words)

        words = look_up(cell.words, written.ids)
        return written._replace(
            shares=backend.scan(step, cell.start(codes), words, written.lengths)
        )

    def _step(self, cell: Cell, state: State, query: Tensor, words: Tensor) -> tuple[State, Tensor]:
        logits = ops.matmul(words, ops.expand_dims(ops.cast(query, "float32"), 2))
        shares = self._shares(ops.squeeze(logits, 2))
        return cell.advance(state, cell.vectors(_mix(shares, words))), shares

    def _shares(self, logits: Tensor) -> Tensor:
        if self.straight_through:
            return ops.one_hot(ops.argmax(logits, axis=1), logits.shape[1], dtype="float32")
        return ops.softmax(self.sharpness * logits)

    def _straight_through(self, cell: Cell, codes: Tensor, written: SoftSentences) -> SoftSentences:
        """The words stay; each gets a softmax's gradient. None is fed back: that would explode."""
        soft = ops.softmax(self.sharpness * candidate_logits(cell, codes, written))
        return written._replace(shares=written.shares + (soft - ops.stop_gradient(soft)))

    def _dense(self, cell: Cell, codes: Tensor) -> SoftSentences:
        def step(state: State, _: Tensor) -> tuple[State, Tensor]:
            query = ops.cast(cell.query(cell.output(state)), "float32")
            shares = self._shares(ops.matmul(query, ops.transpose(cell.words)))
            return cell.advance(state, cell.vectors(ops.matmul(shares, cell.words))), shares

        nothing = ops.zeros((ops.shape(codes)[0], self.width, 1), "int32")
        shares = backend.scan(step, cell.start(codes), nothing, nothing[:, 0, 0] + self.width)
        ends = ops.cast(ops.equal(ops.argmax(shares, axis=2), END), "int32")
        not_yet_ended = ops.equal(ops.cumsum(ends, axis=1) - ends, 0)
        return SoftSentences(None, shares, ops.sum(ops.cast(not_yet_ended, "int32"), axis=1))
