"""A pretrained language model as a decoder."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops

from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import PAD, UNKNOWN
from textgan_tf.networks.decoders.base import Decoder, State
from textgan_tf.networks.decoders.tied import TiedDecoder
from textgan_tf.networks.pretrained.loading import WordVectors
from textgan_tf.networks.pretrained.transformer import Kernels, Transformer
from textgan_tf.networks.sentences import flatten_time, lengths_of, take_rows

CODE_UNITS = 256


class Carry(NamedTuple):
    output: Tensor  # (batch, width)
    count: Tensor  # (batch,): the positions read so far, the start token's included
    cache: Tree  # see `Transformer.step`


class PretrainedDecoder(TiedDecoder):
    """GPT-2 or Llama. z adds a vector to the residual stream before each layer.

    Those vectors begin at zero, so that it starts as the pretrained model. Its weights are zero
    until `networks.pretrained.start_from` has loaded them.

    Args:
        architecture: The fields of an `Architecture`.
        vocab_size, sequence_length, latent_size: See `Decoder`.
        **options: See `Network`.
    """

    inversion_steps = 20
    _kernels: Any = None

    def __init__(
        self,
        architecture: dict[str, Any],
        vocab_size: int,
        sequence_length: int,
        latent_size: int = 1,
        **options: Any,
    ) -> None:
        width, layers = architecture["width"], architecture["layers"]
        super().__init__(vocab_size, sequence_length, latent_size, width, width, **options)
        self.transformer = Transformer(architecture, precision=self.precision)
        # GPT-2's logits lie near -67, where bfloat16 steps by 0.5. Taking the mean off the word
        # vectors moves them to 0, and changes no probability. The input gets it back.
        self.mean_vector = self.weight("mean_vector", np.zeros(width))
        self.untied = None
        if not architecture["tied"]:
            self.untied = self.weight("output_vectors", np.zeros((vocab_size, width)))
        self.code_hidden = self.dense("code_hidden", latent_size, CODE_UNITS, activation="relu")
        self.code_output = self.weight("code_output", np.zeros((CODE_UNITS, layers * width)))

    def take_word_vectors(self, vectors: WordVectors) -> None:
        """Each has a row for each of our ids. That of padding is the start token's."""
        self.mean_vector.assign(mean := vectors.inputs.mean(axis=0))
        self.table.assign(vectors.inputs - mean)
        if self.untied is not None:
            self.untied.assign(vectors.outputs - vectors.outputs.mean(axis=0))
        self.word_bias.assign(self._ban(UNKNOWN))  # no text is unknown to byte pairs

    def sharpen(self, temperature: float) -> None:
        """Write from now on as it would have at this temperature."""
        for weight in (*self.transformer.norm.weights, self.word_bias):
            weight.assign(weight / temperature)

    @property
    def output_vectors(self) -> Tensor:
        return self.table if self.untied is None else self.untied

    def prepared(self, known_only: bool = False) -> Self:
        view = super().prepared(known_only)
        view.__dict__["_kernels"] = self.kernels()
        return view

    def kernels(self) -> tuple[Kernels, ...]:
        return self._kernels or self.transformer.kernels()

    def initial_state(self, z: Tensor) -> State:
        return self._start(z, self.transformer.empty_cache(z, self.sequence_length))

    def writing_state(self, z: Tensor) -> State:
        state = self._start(z, self.transformer.empty_cache(z, 0))
        cache = self.transformer.with_room(state.carry.cache, self.sequence_length)
        return state._replace(carry=state.carry._replace(cache=cache))

    def step(self, state: State, vectors: Tensor) -> State:
        (_, count, cache), room = state.carry, self.sequence_length
        given = (vectors + self.mean_vector, ops.minimum(count, room - 1), state.context)
        output, cache = self.transformer.step(*given, cache, room, self.kernels())
        return state._replace(carry=Carry(output, count + 1, cache))

    def output(self, state: State) -> Tensor:
        return state.carry.output

    def project(self, outputs: Tensor) -> Tensor:
        return self.cast(outputs)

    def teacher_force(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self._read(z, vectors, lengths)[0]

    def prefix_states(self, z: Tensor, tokens: Tensor, take: Callable[[Tensor], Tensor]) -> State:
        outputs, cache = self._read(z, self.embed(tokens), lengths_of(tokens))
        cells = take(ops.arange(ops.size(tokens), dtype="int32"))
        sentence, count = cells // tokens.shape[1], cells % tokens.shape[1] + 2
        output = take(flatten_time(ops.roll(outputs, -1, axis=1)))
        carry = Carry(output, count, self.transformer.cache_of_prefixes(cache, sentence, count))
        return State(carry, take_rows(self._shifts(z), sentence))

    # The fast ones take each row of the output table to be the word's input vector too.
    candidates, candidate_logits = Decoder.candidates, Decoder.candidate_logits

    def _shifts(self, z: Tensor) -> Tensor:
        """(batch, layers, width)."""
        shifts = ops.matmul(self.code_hidden(z), self.code_output)
        return ops.reshape(shifts, (-1, len(self.transformer.blocks), self.embedding_size))

    def _start(self, z: Tensor, cache: Tree) -> State:
        zeros = ops.zeros_like(z[:, 0], "int32")
        return self.step(State(Carry((), zeros, cache), self._shifts(z)), self.embed(zeros + PAD))

    def _read(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tree]:
        start = self.embed(ops.zeros_like(lengths)[:, None] + PAD)
        given = ops.concatenate([start, vectors[:, :-1]], 1) + self.mean_vector
        return self.transformer.read(given, lengths, self._shifts(z), self.kernels())
