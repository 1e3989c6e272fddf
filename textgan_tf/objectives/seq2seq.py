"""Teacher forcing on pairs, with scheduled sampling (Bengio et al. 2015) as an option."""

import functools
from typing import Any

from keras import ops

from textgan_tf.backend import Tensor
from textgan_tf.data.batches import Batch
from textgan_tf.decoding.sampling import mix_in_samples
from textgan_tf.networks import Decoder, SequenceEncoder
from textgan_tf.objectives.base import Logs
from textgan_tf.objectives.noise import Noise
from textgan_tf.objectives.teacher_forcing import TeacherForcing


class Seq2Seq(TeacherForcing):
    """Trains on batches of "inputs", and the "tokens" that answer them.

    Args:
        encoder: Reads the inputs.
        generator: An `AttentionDecoder` if the encoder is for attention, and else any decoder.
        scheduled_sampling: The share of its input words that the generator samples itself.
        schedule_steps: Over which that share rises from 0.
        **options: See `TeacherForcing` and `Objective`.
    """

    def __init__(
        self,
        encoder: SequenceEncoder,
        generator: Decoder,
        scheduled_sampling: float = 0.0,
        schedule_steps: int = 2000,
        name: str = "seq2seq",
        **options: Any,
    ) -> None:
        super().__init__({"reader": encoder, "generator": generator}, name=name, **options)
        self.encoder = encoder
        self.scheduled_sampling, self.schedule_steps = scheduled_sampling, schedule_steps

    def train_step(self, data: Batch) -> Logs:
        noise, tokens, fed, logs = self.noise(), data["tokens"], None, {}
        if self.scheduled_sampling:
            progress = ops.cast(self.steps_taken(), "float32") / self.schedule_steps
            logs["sampled_share"] = share = self.scheduled_sampling * ops.minimum(progress, 1.0)
            coins, uniforms = (noise.uniform(p, tokens, tokens.shape[1]) for p in ("coins", "fed"))
            z = self.encoder(data["inputs"])
            fed = mix_in_samples(self.generator.prepared(), z, tokens, coins < share, uniforms)

        def loss() -> tuple[Tensor, Logs]:
            return self.loss_and_logs(data, self.terms(data, noise, fed)["nll"], **logs)

        return self.apply_gradients("generator", loss)

    def terms(self, batch: Batch, noise: Noise, fed: Tensor = None) -> Logs:
        z = self.encoder.encode(
            batch["inputs"], functools.partial(noise.dropout, rate=self.dropout)
        )
        return {"nll": self.sentence_losses(z, batch, noise, fed)}
