"""Mean matching on bags of words, which needs no gradient: the output bias is fitted directly.

Argmax, or a cold temperature, writes fluent text with too few rare words. This gives them back.
"""

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.data import PAD, UNKNOWN
from textgan_tf.data.batches import BatchSampler, Dataset, stream
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.decoding.sampler import Sampler
from textgan_tf.networks import Decoder, Prior
from textgan_tf.networks.sentences import flatten_time, lengths_of

MOST_REAL_SENTENCES = 200_000
# Argmax reacts more to a bias than sampling does, and its counts are noisier.
RATES = {"argmax": 0.3, "sampling": 0.8}
RAREST = {"argmax": 1e-3, "sampling": 1e-4}  # words rarer than this, per sentence, hardly move
BATCHES_A_ROUND = {"argmax": 16, "sampling": 6}


def match_word_frequencies(
    generator: Decoder,
    prior: Prior,
    data: Dataset,
    rounds: int,
    samples_words: bool = False,
    batch_size: int = 128,
    seed: int = 0,
) -> None:
    """Iterative proportional fitting: add log(real share / generated share) to each word's bias.

    Args:
        generator: Nothing happens unless it has a `word_bias`.
        prior: Where z comes from.
        data: The real sentences.
        rounds: The steps shrink to nothing over this many.
        samples_words: Whether it writes at temperature 1, and not by argmax.
        batch_size, seed: Of the samples.
    """
    if not rounds or not hasattr(generator, "word_bias"):
        return
    way, data = "sampling" if samples_words else "argmax", data.known_only()
    rows = BatchSampler(data, min(len(data), MOST_REAL_SENTENCES), seed, "frequencies").rows(0)
    real = _counts(data.batch(rows)["tokens"], generator.vocab_size) / len(rows)
    smoothing = max(RAREST[way], 1 / len(rows))

    sampler, config = Sampler(generator), DecodingConfig(temperature=float(samples_words))
    draw_codes = backend.compiled(prior, prior.variables)
    expected = backend.compiled(lambda z, t: expected_counts(generator, z, t), generator.variables)
    for number in range(rounds):
        rng, count = stream(seed, "frequencies", number), BATCHES_A_ROUND[way] * batch_size
        z = draw_codes(rng.random((count, prior.noise_size), np.float32))
        tokens = sampler.write(z, config, rng.random((count, generator.sequence_length), "f4"))
        if samples_words:
            parts = (np.split(each, BATCHES_A_ROUND[way]) for each in (z, tokens))
            counts = np.sum(list(map(expected, *parts)), axis=0)
        else:
            counts = _counts(tokens, generator.vocab_size)
        ratios = (real + smoothing) / (counts * real.sum() / counts.sum() + smoothing)
        step = RATES[way] * (1 - number / rounds) * np.log(ratios)
        generator.word_bias.assign_add(step.astype(np.float32))


def expected_counts(generator: Decoder, z: Tensor, tokens: Tensor) -> Tensor:
    """(vocab_size,): each word's probabilities, summed over the positions of these samples.

    Its mean is that of the words' counts, with far less noise for the rare ones.
    """
    decoder = generator.prepared(known_only=True)
    outputs = decoder.teacher_force(z, decoder.embed(tokens), lengths_of(tokens))
    is_text = ops.not_equal(flatten_time(tokens), PAD)
    rows = backend.rows(is_text)
    logits = ops.cast(decoder.logits(rows.take(flatten_time(outputs))), "float32")
    weights = rows.take(ops.cast(is_text, "float32"))
    return ops.matmul(weights[None], ops.softmax(logits))[0, : generator.vocab_size]


def _counts(tokens: np.ndarray, vocab_size: int) -> np.ndarray:
    return np.bincount(tokens[(tokens != PAD) & (tokens != UNKNOWN)], minlength=vocab_size)
