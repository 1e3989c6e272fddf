"""A pretrained language model as a decoder."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.data import PAD, UNKNOWN
from textgan_tf.data.labels import LabelLayout
from textgan_tf.networks.decoders.base import Decoder, State
from textgan_tf.networks.decoders.tied import TiedDecoder
from textgan_tf.networks.pretrained.loading import WordVectors
from textgan_tf.networks.pretrained.transformer import MOST_POSITIONS, Kernels, Transformer
from textgan_tf.networks.sentences import flatten_time, lengths_of, take_rows, take_times

CODE_UNITS = 256
LONGEST_PROMPT = 24


class Carry(NamedTuple):
    output: Tensor  # (batch, width)
    count: Tensor  # (batch,): the positions read so far, the start token and the prompt too
    cache: Tree  # see `Transformer.step`


class PretrainedDecoder(TiedDecoder):
    """GPT-2 or Llama. z adds a vector to the residual stream before each layer.

    Those vectors begin at zero, so that it starts as the pretrained model. Its weights are zero
    until `networks.pretrained.start_from` has loaded them.

    Args:
        architecture: The fields of an `Architecture`.
        vocab_size, sequence_length, latent_size: See `Decoder`.
        label_sizes: If z ends in one-hot labels, how many values each attribute has.
        prompts: For each combination of those, token ids that it reads before it writes.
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
        label_sizes: Sequence[int] = (),
        prompts: Sequence[Sequence[int]] = (),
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
        self.labels = LabelLayout(label_sizes)
        spare = min(architecture["positions"], MOST_POSITIONS) - sequence_length
        longest = min(max(map(len, prompts), default=0), LONGEST_PROMPT, spare)
        self.room = sequence_length + longest  # the slots of a full cache
        # Each begins with the start token. The last is for a code without a whole set of labels.
        self.leads = np.full((len(prompts) + 1, 1 + longest), PAD, np.int32)
        for lead, prompt in zip(self.leads, prompts, strict=False):
            lead[1 : 1 + len(prompt)] = prompt[:longest]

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
        return self._start(z, lambda part: _filled(part, self.room))

    def writing_state(self, z: Tensor) -> State:
        return self._start(z, lambda part: backend.growing(part, 2, self.room))

    def step(self, state: State, vectors: Tensor) -> State:
        (_, count, cache), room = state.carry, self.room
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
        sentence, count = cells // tokens.shape[1], cells % tokens.shape[1] + 1
        count += take_rows(self._lead(z)[1], sentence)
        output = take(flatten_time(ops.roll(outputs, -1, axis=1)))
        carry = Carry(output, count, self.transformer.cache_of_prefixes(cache, sentence, count))
        return State(carry, take_rows(self._shifts(z), sentence))

    # The fast ones take each row of the output table to be the word's input vector too.
    candidates, candidate_logits = Decoder.candidates, Decoder.candidate_logits

    def _shifts(self, z: Tensor) -> Tensor:
        """(batch, layers, width)."""
        shifts = ops.matmul(self.code_hidden(z), self.code_output)
        return ops.reshape(shifts, (-1, len(self.transformer.blocks), self.embedding_size))

    def _lead(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """What comes before the sentence: (batch, time, width) vectors, and (batch,) lengths."""
        choice = ops.zeros_like(z[:, 0], "int32")
        if labels := self.labels.width:
            one_hots = self.labels.one_hot(self.labels.combinations)
            matches = ops.matmul(ops.stop_gradient(z)[:, -labels:], one_hots.T)
            is_whole = ops.max(matches, axis=1) >= len(self.labels.sizes) - 0.5
            choice = ops.where(is_whole, ops.argmax(matches, axis=1), len(one_hots))
        ids = take_rows(self.leads, choice)
        return self.embed(ids), 1 + lengths_of(ids)

    def _start(self, z: Tensor, with_room: Callable[[Tensor], Tensor]) -> State:
        (lead, count), shifts = self._lead(z), self._shifts(z)
        given = (lead + self.mean_vector, count, shifts, self.kernels())
        outputs, cache = self.transformer.read(*given)
        rows = ops.arange(ops.shape(z)[0], dtype="int32")
        cache = tree.map_structure(
            with_room, self.transformer.cache_of_prefixes(cache, rows, count)
        )
        return State(Carry(take_times(outputs, count[:, None] - 1)[:, 0], count, cache), shifts)

    def _read(self, z: Tensor, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tree]:
        lead, count = self._lead(z)
        given = ops.concatenate([lead, vectors[:, :-1]], 1) + self.mean_vector
        if self.room == self.sequence_length:  # there are no prompts
            return self.transformer.read(given, lengths, self._shifts(z), self.kernels())
        # Close the gap between each row's prompt and its sentence.
        times, count = ops.arange(given.shape[1], dtype="int32"), count[:, None]
        of_sentence = ops.minimum(times - count + lead.shape[1], given.shape[1] - 1)
        given = take_times(given, ops.where(times < count, times, of_sentence))
        lengths = lengths + count[:, 0] - 1
        outputs, cache = self.transformer.read(given, lengths, self._shifts(z), self.kernels())
        return take_times(outputs, times[: vectors.shape[1]] + count - 1), cache


def _filled(part: Tensor, slots: int) -> Tensor:
    """Keys or values, (batch, heads, time, size), padded in front to so many `slots`."""
    padded = ops.pad(part, [(0, 0), (0, 0), (slots, 0), (0, 0)])[:, :, -slots:]
    return ops.reshape(padded, (-1, part.shape[1], slots, part.shape[3]))
