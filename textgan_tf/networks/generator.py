"""The LSTM generator that every model shares."""

import functools
from typing import NamedTuple

import numpy as np
from keras import ops, tree

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.config import Config
from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.parts import NEVER, Network, lengths_of, look_up, lstm_gates

WORDS_PER_BLOCK = 64  # the vocabulary is padded to whole blocks, which decoding searches
MOVING = 3  # the first fields of a State; the others are the same at every step


class State(NamedTuple):
    hidden: Tensor
    memory: Tensor
    said: Tree  # the sum of the vectors of the words so far; () without coverage
    code_gates: Tensor = ()  # z's share of the four gates
    source: Tree = ()  # what attention reads


class Generator(Network):
    """h1 = tanh(Cz); z enters all four gates at every step; the output is tied to the table."""

    def __init__(
        self, config: Config, vocabulary: Vocabulary, code_size: int, name: str = "generator"
    ) -> None:
        super().__init__(config, name)
        embedding, hidden = config.embedding_size, config.hidden_size
        self.width = vocabulary.width
        self._blank = functools.partial(type(self), config, vocabulary, code_size)
        self.table = self.matrix("table", len(vocabulary), embedding, fan_in=embedding)
        self.word_bias = self.weight("word_bias", np.zeros(len(vocabulary)))
        self.first_hidden = self.affine("first_hidden", code_size, hidden)
        self.code_gates = self.affine("code_gates", code_size, 4 * hidden)
        self.recurrent = self.matrix("recurrent", embedding + hidden, 4 * hidden)
        self.projection = self.matrix("projection", hidden, embedding)
        # Under argmax an LSTM falls into loops. This lets words already written count against
        # themselves, to a degree that is learned.
        self.coverage = (
            self.weight("coverage", -0.5 * np.eye(embedding)) if config.coverage else None
        )
        self.output_size = hidden + config.coverage * embedding

    def cell(self, known_only: bool = False) -> "Cell":
        return Cell(self, known_only)

    def twin(self) -> "Generator":
        """A copy that is not trained."""
        twin = self._blank()
        twin.set_weights(self.get_weights())
        twin.trainable = False
        return twin

    def call(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        """The logits of each next word, for (codes, tokens), under teacher forcing."""
        codes, tokens = inputs
        cell = self.cell()
        hidden = cell.follow(codes, look_up(self.table, tokens), lengths_of(tokens))
        logits = cell.logits(cell.query(hidden))
        return ops.cast(logits[..., : self.table.shape[0]], "float32")


class Cell:
    """One step of a generator, with its weights cast and laid out once for a whole sentence."""

    def __init__(self, generator: Generator, known_only: bool = False) -> None:
        self.generator = generator
        self.recurrent = generator.low(generator.recurrent)
        parts = [part for part in (generator.projection, generator.coverage) if part is not None]
        self.projection = generator.low(ops.concatenate(parts))
        size = generator.table.shape[0]
        banned = np.zeros(size, np.float32)
        banned[[PAD, UNKNOWN] if known_only else [PAD]] = NEVER
        # The bias, and a switch that forbids the end token, ride along as two last columns:
        # that saves passes over the logits.
        no_end = np.where(np.arange(size) == END, NEVER, 0).astype(np.float32)
        extras = ops.stack([no_end, generator.word_bias + banned], axis=1)
        self.words = ops.concatenate([generator.table, extras], 1)
        filler = np.zeros((-size % WORDS_PER_BLOCK, self.words.shape[1]), np.float32)
        filler[:, -1] = 4 * NEVER  # below even a banned word
        self.low_words = ops.concatenate([generator.low(self.words), generator.low(filler)])

    def vectors(self, words: Tensor) -> Tensor:
        """Rows of `words`, less their two extra columns."""
        return ops.split(words, [words.shape[1] - 2], axis=1)[0]

    def start(self, codes: Tensor) -> State:
        low = self.generator.low
        hidden = ops.tanh(self.generator.first_hidden(codes))
        said = ()
        if self.generator.coverage is not None:
            said = ops.zeros((ops.shape(codes)[0], self.generator.table.shape[1]), "float32")
        code_gates = low(self.generator.code_gates(codes))
        return State(low(hidden), ops.zeros_like(hidden), said, code_gates)

    def advance(self, state: State, vectors: Tensor) -> State:
        inputs = ops.concatenate([self.generator.low(vectors), state.hidden], 1)
        gates = ops.matmul(inputs, self.recurrent) + state.code_gates
        hidden, memory = lstm_gates(gates, state.memory)
        said = tree.map_structure(lambda said: said + ops.cast(vectors, "float32"), state.said)
        return state._replace(hidden=hidden, memory=memory, said=said)

    def feed(self, state: State, words: Tensor) -> State:
        return self.advance(state, look_up(self.generator.table, words))

    def output(self, state: State) -> Tensor:
        """What the next word is predicted from."""
        if self.generator.coverage is None:
            return state.hidden
        return ops.concatenate([state.hidden, self.generator.low(state.said)], 1)

    def query(self, hidden: Tensor, must_go_on: Tensor = False) -> Tensor:
        """The vector whose products with the rows of `words` are the logits."""
        projected = ops.matmul(hidden, self.projection)
        ones = ops.ones_like(projected[..., :1])
        return ops.concatenate([projected, ones * self.generator.low(must_go_on), ones], -1)

    def logits(self, query: Tensor) -> Tensor:
        return ops.matmul(query, ops.transpose(self.low_words))

    def follow(self, codes: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        """Teacher forcing: the output from which each given word is predicted."""

        def step(state: State, given: Tensor) -> tuple[State, Tensor]:
            return self.advance(state, given), self.output(state)

        return backend.scan(step, self.start(codes), self.generator.low(vectors), lengths)
