"""A generator that looks back at its input while it writes (Bahdanau et al. 2015)."""

from typing import NamedTuple

from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config import Config
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.networks.generator import Cell, Generator, State
from textgan_tf.networks.parts import NEVER, flatten_time, look_up, within
from textgan_tf.networks.reader import mean_state, states_and_mask

PAIRS_PER_BLOCK = 1024


class Source(NamedTuple):
    keys: Tensor
    states: Tensor
    present: Tensor


class AttentiveGenerator(Generator):
    """Its code is a `Reader`'s: a state for each input token. Their mean stands in for z."""

    def __init__(self, config: Config, vocabulary: Vocabulary, code_size: int) -> None:
        super().__init__(config, vocabulary, code_size)
        size, own = config.hidden_size // 3 + 1, self.output_size
        self.keys = self.affine("keys", code_size, size)
        self.asking = self.matrix("asking", own, size)
        self.energy = self.matrix("energy", size, 1)
        self.blend = self.affine("blend", own + code_size, config.hidden_size)
        self.blend_projection = self.matrix(
            "blend_projection", config.hidden_size, config.embedding_size
        )
        self.output_size = own + code_size

    def cell(self, known_only: bool = False) -> "AttentiveCell":
        return AttentiveCell(self, known_only)


class AttentiveCell(Cell):
    """The context joins the LSTM's output but is not fed back, so training attends at all steps
    at once."""

    generator: AttentiveGenerator

    def __init__(self, generator: AttentiveGenerator, known_only: bool = False) -> None:
        super().__init__(generator, known_only)
        self.plain, self.own_size = Cell(generator, known_only), self.projection.shape[0]
        blend_projection = generator.low(generator.blend_projection)
        self.projection = ops.concatenate([self.projection, blend_projection])

    def start(self, codes: Tensor) -> State:
        return super().start(mean_state(codes))._replace(source=self._source(codes))

    def output(self, state: State) -> Tensor:
        own = ops.expand_dims(super().output(state), 1)
        return flatten_time(self._attend(own, state.source, state.source.present[:, None])[0])

    def query(self, hidden: Tensor, must_go_on: Tensor = False) -> Tensor:
        own = ops.split(hidden, [self.own_size], axis=-1)[0]
        blended = self.generator.low(ops.tanh(self.generator.blend(hidden)))
        return super().query(ops.concatenate([own, blended], -1), must_go_on)

    def follow(self, codes: Tensor, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self.follow_and_weigh(codes, vectors, lengths)[0]

    def follow_and_weigh(
        self, codes: Tensor, vectors: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`follow`, and the (batch, time, input time) weights of attention."""
        own, source = self.plain.follow(mean_state(codes), vectors, lengths), self._source(codes)
        wanted = within(lengths, own.shape[1])[:, :, None] & source.present[:, None]
        return self._attend(own, source, wanted)

    def _source(self, codes: Tensor) -> Source:
        states, present = states_and_mask(codes)
        return Source(self.generator.keys(states), self.generator.low(states), present)

    def _attend(self, own: Tensor, source: Source, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """energy . tanh(asking + key), for the `wanted` pairs of an output and an input alone."""
        generator, (_, outputs, inputs) = self.generator, wanted.shape
        asking = ops.cast(ops.matmul(own, generator.low(generator.asking)), "float32")
        rows = backend.rows(ops.reshape(wanted, (-1,)), PAIRS_PER_BLOCK)
        pairs = rows.take(ops.arange(ops.size(wanted), dtype="int32"))
        keys = look_up(
            flatten_time(source.keys), pairs // (outputs * inputs) * inputs + pairs % inputs
        )
        mixed = ops.tanh(look_up(flatten_time(asking), pairs // inputs) + keys)
        scores = ops.reshape(
            rows.restore(ops.matmul(mixed, generator.energy)), (-1, outputs, inputs)
        )
        weights = ops.softmax(ops.where(wanted, scores, NEVER))
        return ops.concatenate([own, ops.matmul(generator.low(weights), source.states)], 2), weights
