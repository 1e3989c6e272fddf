"""SeqGAN's Monte Carlo search: what each prefix of a sentence is worth."""

from collections.abc import Callable

from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.decoding.sampling import continue_from
from textgan_tf.networks.decoders import Decoder
from textgan_tf.networks.sentences import flatten_time, lengths_of, sequence_mask, take_rows


class Rollouts:
    """Completes every prefix of a batch of sentences, all together, each from its own state."""

    def __init__(self, decoder: Decoder, z: Tensor, tokens: Tensor) -> None:
        self.decoder, self.tokens, self.lengths = decoder, tokens, lengths_of(tokens)
        time = tokens.shape[1]
        self.unfinished = sequence_mask(self.lengths - 1, time)  # (batch, time)
        self.rows = backend.rows(flatten_time(self.unfinished), 64)

        self.state = decoder.prefix_states(z, tokens, self.rows.take)
        sentence = self.rows.take(ops.arange(ops.size(tokens), dtype="int32")) // time
        times = ops.arange(time, dtype="int32")
        given = self._by_prefix(ops.zeros_like(tokens) + times + 1)  # (prefixes,)
        self.room = ops.where(self._by_prefix(self.unfinished), time - given, 0)
        self.prefixes, self.since_prefix = take_rows(tokens, sentence), times - given[:, None]

    def values(self, uniforms: Tensor, reward: Callable[[Tensor], Tensor]) -> Tensor:
        """(batch, time): the mean reward of sentences that begin with the tokens up to there.

        `uniforms` is (batch, roll-outs, time, time). They run in turn, so memory does not grow.
        """
        count, time = uniforms.shape[1], self.tokens.shape[1]

        def add_rollout(index: Tensor, total: Tensor) -> Tensor:
            return total + reward(self._complete(ops.take(uniforms, index, axis=1)))

        totals = ops.fori_loop(0, count, add_rollout, ops.zeros_like(self.room, "float32"))
        means = ops.reshape(self.rows.restore(totals / count), (-1, time))
        values = ops.where(self.unfinished, means, reward(self.tokens)[:, None])
        return ops.where(sequence_mask(self.lengths, time), values, 0.0)

    def sentences(self, uniforms: Tensor) -> Tensor:
        """(batch, time, time): one roll-out from each prefix, for `uniforms` of that shape."""
        time = self.tokens.shape[1]
        completed = ops.reshape(self.rows.restore(self._complete(uniforms)), (-1, time, time))
        return ops.where(self.unfinished[:, :, None], completed, self.tokens[:, None])

    def _complete(self, uniforms: Tensor) -> Tensor:
        endings = continue_from(self.decoder, self.state, self._by_prefix(uniforms), self.room)
        endings = ops.take_along_axis(endings, ops.maximum(self.since_prefix, 0), axis=1)
        return ops.where(self.since_prefix < 0, self.prefixes, endings)

    def _by_prefix(self, tensor: Tensor) -> Tensor:
        return self.rows.take(flatten_time(tensor))
