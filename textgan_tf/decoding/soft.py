"""Soft-argmax (equation 8): sentences that gradients can pass through."""

from dataclasses import dataclass

from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END
from textgan_tf.decoding.choose import top_words
from textgan_tf.decoding.loop import unroll
from textgan_tf.networks.decoders import Decoder, State
from textgan_tf.networks.sentences import SoftSentences, mix


def candidates_for(sharpness: float) -> int | None:
    """How many words hold all the mass that float32 can see; None if L is too small to say."""
    return 4 if sharpness >= 1000 else 8 if sharpness >= 100 else None


@dataclass(frozen=True)
class SoftArgmax:
    """`write` finds each step's best words; `differentiable` goes over those words alone.

    So the vocabulary is multiplied once, and never in the backward pass.

    Args:
        sharpness: L, by which the logits are multiplied.
        sequence_length: Where sentences are cut.
        candidates: How many best words are kept at each step; None keeps them all.
        straight_through: Whether the forward pass takes the best word outright.
        feedback_gradient: Whether the gradient also passes through the mixture of candidates that
            the decoder is fed back. Each near tie on that path multiplies it by about L.
    """

    sharpness: float
    sequence_length: int
    candidates: int | None
    straight_through: bool = False
    feedback_gradient: bool = True

    def write(self, decoder: Decoder, z: Tensor) -> SoftSentences:
        """The sentence of each code, without a gradient."""
        if self.candidates is None:
            return self._dense(decoder, z)
        count = min(self.candidates, decoder.vocab_size)

        def step(time: Tensor, state: State) -> tuple[State, Tree, Tensor]:
            outputs = decoder.output(state)
            ids = top_words(decoder.logits(outputs), count)  # (batch, candidates)
            state, probabilities = self._step(decoder, state, outputs, decoder.candidates(ids))
            best = ops.take_along_axis(ids, ops.argmax(probabilities, axis=1)[:, None], axis=1)[
                :, 0
            ]
            return state, (ids, probabilities, ops.ones_like(best)), ops.not_equal(best, END)

        shape = (ops.shape(z)[0], self.sequence_length, count)
        blank = (ops.zeros(shape, "int32"), ops.zeros(shape), ops.zeros(shape[:2], "int32"))
        alive = ops.ones(shape[:1], "bool")
        ids, probabilities, written = unroll(step, decoder.initial_state(z), alive, blank)
        return SoftSentences(ids, probabilities, ops.sum(written, axis=1))

    def differentiable(self, decoder: Decoder, z: Tensor, written: SoftSentences) -> SoftSentences:
        """The sentences that `write` gave, with a gradient to the decoder's weights."""
        if written.ids is None:
            return self._dense(decoder, z)
        candidates = decoder.candidates(written.ids)
        if self.straight_through:
            # The words stay; each gets a softmax's gradient. None is fed back: that would explode.
            outputs = decoder.teacher_force(z, decoder.embed(written.tokens), written.lengths)
            soft = ops.softmax(self.sharpness * decoder.candidate_logits(outputs, candidates))
            probabilities = written.probabilities + (soft - ops.stop_gradient(soft))
            return written._replace(probabilities=probabilities)

        def step(state: State, candidates: Tensor) -> tuple[State, Tensor]:
            return self._step(decoder, state, decoder.output(state), candidates)

        probabilities = backend.scan(step, decoder.initial_state(z), candidates, written.lengths)
        return written._replace(probabilities=probabilities)

    def _step(
        self, decoder: Decoder, state: State, outputs: Tensor, candidates: Tensor
    ) -> tuple[State, Tensor]:
        probabilities = self._sharpen(decoder.candidate_logits(outputs, candidates))
        fed = probabilities if self.feedback_gradient else ops.stop_gradient(probabilities)
        vectors = ops.split(mix(fed, candidates), [decoder.embedding_size], axis=1)[0]
        return decoder.step(state, vectors), probabilities

    def _sharpen(self, logits: Tensor) -> Tensor:
        if self.straight_through:
            return ops.one_hot(ops.argmax(logits, axis=1), logits.shape[1], dtype="float32")
        return ops.softmax(self.sharpness * logits)

    def _dense(self, decoder: Decoder, z: Tensor) -> SoftSentences:
        table = ops.convert_to_tensor(decoder.table)

        def step(state: State, _: Tensor) -> tuple[State, Tensor]:
            probabilities = self._sharpen(decoder.exact_logits(decoder.output(state)))
            return decoder.step(state, ops.matmul(probabilities, table)), probabilities

        nothing = ops.zeros((ops.shape(z)[0], self.sequence_length, 1), "int32")
        lengths = nothing[:, 0, 0] + self.sequence_length
        probabilities = backend.scan(step, decoder.initial_state(z), nothing, lengths)
        ends = ops.cast(ops.equal(ops.argmax(probabilities, axis=2), END), "int32")
        not_yet_ended = ops.equal(ops.cumsum(ends, axis=1) - ends, 0)
        return SoftSentences(None, probabilities, ops.sum(ops.cast(not_yet_ended, "int32"), axis=1))
