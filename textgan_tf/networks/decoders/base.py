"""What a decoder is."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.networks.base import Network
from textgan_tf.networks.sentences import (
    MASK_VALUE,
    TOKENS_PER_BLOCK,
    flatten_time,
    lengths_of,
    take_rows,
)


class State(NamedTuple):
    """A decoder's state: tensors of any rank with the batch first, nested in tuples."""

    carry: Tree  # changes at every step, but keeps its shapes
    context: Tree = ()  # is the same at every step


class Decoder(Network):
    """Writes a sentence from a latent code z, one token at a time.

    A subclass writes `initial_state`, `step`, `output` and `scores`. Teacher forcing, sampling,
    beams, roll-outs and TextGAN's game need no more, and never look inside the state. The other
    methods may be overridden for speed.

    Calling it on `(z, tokens)` gives the (batch, time, vocab_size) logits of each token, under
    teacher forcing.

    Args:
        vocab_size: How many token ids there are, the special ones included.
        sequence_length: The most tokens that it writes, the end token included.
        latent_size: Of z.
        embedding_size: Of a word vector.
        hidden_size: Of its hidden layer.
        **options: See `Network`.
    """

    known_only = False  # see `prepared`
    inversion_steps = 150  # of gradient descent, to find the code of a given sentence

    def __init__(
        self,
        vocab_size: int,
        sequence_length: int,
        latent_size: int = 1,
        embedding_size: int = 128,
        hidden_size: int = 256,
        name: str = "generator",
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        self.vocab_size, self.sequence_length = vocab_size, sequence_length
        self.latent_size, self.embedding_size = latent_size, embedding_size
        self.hidden_size = hidden_size
        self.embedding = self.word_table("embedding", vocab_size, embedding_size, embedding_size)

    def initial_state(self, z: Tensor) -> State:
        """The state before the first token, from (batch, latent_size) codes."""
        raise NotImplementedError

    def step(self, state: State, vectors: Tensor) -> State:
        """The state after one more token, given as (batch, embedding_size) word vectors."""
        raise NotImplementedError

    def output(self, state: State) -> Tensor:
        """(batch, size): what the next token is predicted from."""
        raise NotImplementedError

    def scores(self, outputs: Tensor) -> Tensor:
        """(..., size) outputs to (..., vocab_size) logits."""
        raise NotImplementedError

    @property
    def table(self) -> keras.Variable:
        """(vocab_size, embedding_size): the word vectors."""
        return self.embedding.embeddings

    def embed(self, tokens: Tensor) -> Tensor:
        """(...) token ids to (..., embedding_size) word vectors."""
        return self.embedding(tokens)

    def call(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        z, tokens = inputs
        decoder = self.prepared()
        return decoder.exact_logits(
            decoder.teacher_force(z, self.embed(tokens), lengths_of(tokens))
        )

    def prepared(self, known_only: bool = False) -> Self:
        """A view of this decoder for one batch, which has done once what no step should repeat.

        With `known_only`, its logits rule out the unknown token.
        """
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__, known_only=known_only)
        return view

    def logits(self, outputs: Tensor, temperature: Tensor = None, may_end: Tensor = True) -> Tensor:
        """(..., size) outputs to logits, with padding ruled out, and the end unless `may_end`.

        A subclass may add columns past the vocabulary, so low that they are never chosen.
        """
        no_end = ops.cast(ops.logical_not(may_end), "float32") * self._ban(END)
        logits = ops.cast(self.scores(outputs), "float32") + self._banned() + no_end
        return logits if temperature is None else logits / temperature

    def exact_logits(self, outputs: Tensor) -> Tensor:
        """(..., vocab_size) in float32, for a softmax so sharp that bfloat16 would not do."""
        return self.logits(outputs)

    def teacher_force(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        """(batch, time, size): the output from which each of the given tokens is predicted."""

        def step(state: State, given: Tensor) -> tuple[State, Tensor]:
            return self.step(state, given), self.output(state)

        return backend.scan(step, self.initial_state(z), vectors, lengths)

    def writing_state(self, z: Tensor) -> State:
        """As `initial_state`, where only `step` and `output` follow. Its shapes may grow."""
        return self.initial_state(z)

    def prefix_states(self, z: Tensor, tokens: Tensor, take: Callable[[Tensor], Tensor]) -> State:
        """The state after each prefix that `take` picks from (batch * time, ...), for roll-outs."""
        first = self.initial_state(z)
        leaves = tree.flatten(first.carry)
        sizes = [math.prod(leaf.shape[1:]) for leaf in leaves]

        def step(state: State, vectors: Tensor) -> tuple[State, Tensor]:
            state = self.step(state, vectors)
            pairs = zip(tree.flatten(state.carry), sizes, strict=True)
            flat = [ops.reshape(ops.cast(leaf, "float32"), (-1, size)) for leaf, size in pairs]
            return state, ops.concatenate(flat, 1)  # `scan` stacks only one tensor

        packed = take(
            flatten_time(backend.scan(step, first, self.embed(tokens), lengths_of(tokens)))
        )
        parts = ops.split(packed, list(itertools.accumulate(sizes))[:-1] or 1, axis=1)
        parts = [
            ops.cast(ops.reshape(part, (-1, *leaf.shape[1:])), leaf.dtype)
            for part, leaf in zip(parts, leaves, strict=True)
        ]
        sentence = take(ops.arange(ops.size(tokens), dtype="int32")) // tokens.shape[1]
        context = tree.map_structure(lambda part: take_rows(part, sentence), first.context)
        return State(tree.pack_sequence_as(first.carry, parts), context)

    def token_losses(self, outputs: Tensor, tokens: Tensor) -> Tensor:
        """(batch, time): -log p of each token given the output before it; 0 for padding."""
        flat_tokens = flatten_time(tokens)
        rows = backend.rows(ops.not_equal(flat_tokens, PAD), TOKENS_PER_BLOCK)
        targets = rows.take(flat_tokens)
        losses = self.cross_entropy(rows.take(flatten_time(outputs)), targets)
        losses = ops.where(ops.not_equal(targets, PAD), losses, 0.0)
        return ops.reshape(rows.restore(losses), (-1, tokens.shape[1]))

    def cross_entropy(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """(rows, size) outputs and (rows,) token ids to (rows,) losses."""
        return ops.sparse_categorical_crossentropy(targets, self.logits(outputs), from_logits=True)

    def negative_log_likelihood(self, z: Tensor, tokens: Tensor) -> Tensor:
        """(batch, time): `token_losses` under teacher forcing."""
        outputs = self.teacher_force(z, self.embed(tokens), lengths_of(tokens))
        return self.token_losses(outputs, tokens)

    def candidates(self, ids: Tensor) -> Tensor:
        """What `candidate_logits` needs of each token. Each row begins with its word vector."""
        return ops.concatenate([self.embed(ids), ops.cast(ids[..., None], "float32")], -1)

    def candidate_logits(self, outputs: Tensor, candidates: Tensor) -> Tensor:
        """(..., count): the float32 logits of (..., count, _) `candidates` alone."""
        ids = ops.cast(ops.stop_gradient(candidates)[..., -1], "int32")
        return ops.take_along_axis(self.exact_logits(outputs), ids, axis=-1)

    def _ban(self, *tokens: int) -> np.ndarray:
        return np.where(np.isin(np.arange(self.vocab_size), tokens), MASK_VALUE, 0).astype("f4")

    def _banned(self) -> np.ndarray:
        return self._ban(PAD, UNKNOWN) if self.known_only else self._ban(PAD)
