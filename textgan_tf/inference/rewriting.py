"""A sentence for each given one: a translation, an answer, or itself under another label."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.config.options import checked
from textgan_tf.console import say
from textgan_tf.data import PAD
from textgan_tf.data.batches import stream
from textgan_tf.data.labels import Wanted
from textgan_tf.data.text import Text
from textgan_tf.data.vocabulary import Sentences, as_text
from textgan_tf.decoding.config import DecodingConfig
from textgan_tf.errors import UserError
from textgan_tf.inference.arguments import as_prefix, as_seed
from textgan_tf.inference.generation import chunks
from textgan_tf.inference.latent_space import LatentSpace
from textgan_tf.networks import AttentionDecoder
from textgan_tf.networks.sentences import lengths_of


class AttentionMap(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    weights: np.ndarray  # (outputs, inputs)


class Rewriting(LatentSpace):
    """The part of `TextModel` that answers sentences."""

    def rewrite(
        self,
        inputs: Sentences,
        *,
        label: Wanted = None,
        seed: int | None = 0,
        prefix: str | None = "",
        reverse: "Rewriting | None" = None,
        reverse_weight: float = 0.3,
        all_beams: bool = False,
        **decoding: Any,
    ) -> list[Any]:
        """One sentence for each of `inputs`, and "" for a blank one.

        A seq2seq answers it. A model with an encoder writes it back from its latent code.

        Args:
            inputs: A sentence, or several.
            label: The labels to change.
            seed, prefix, **decoding: See `stream`.
            reverse: A seq2seq trained the other way, which reranks the beams by how well each
                explains its input.
            reverse_weight: Its share of a beam's score.
            all_beams: Whether to give a list of `beam` sentences for each input, the best first.
                If the search finds fewer, the rest are "".
        """
        config, prefix = self.decoding_config(**decoding), as_prefix(prefix)
        if self.vocabulary.inputs is None:
            self._require_encoder()
        self.vocabulary.labels.parse(label)
        if checked("all_beams", all_beams, bool) and not config.beam:
            raise UserError("--all-beams needs --beam")
        if reverse is not None:
            self._check_reverse(reverse, reverse_weight, config)
        reading, text = self.vocabulary.inputs or self.vocabulary, as_text(inputs)
        rows, rng = reading.tokenizer.encode_prompt(text), stream(as_seed(seed), "words", 0)
        if cut := np.sum(rows.lengths > reading.longest):
            say(f"cut {cut:,} inputs to this model's {reading.longest} tokens")
        written = np.full((len(text), config.beam or 1), "", object)
        by_length = np.argsort(rows.lengths, kind="stable")  # so that a batch ends together
        for part in chunks(by_length[rows.lengths[by_length] > 0]):
            tokens = rows.padded(part, reading.sequence_length)
            is_pair = "reader" in self.networks
            z = self._compiled("reader")(tokens) if is_pair else self._guess_codes(tokens, label)
            if reverse is not None or all_beams:
                given = (z, text.take(part), config, prefix)
                written[part] = self._ranked_beams(*given, reverse, reverse_weight)
            else:
                tokens = self._write(z, config, rng, prefix)
                written[part, 0] = self.vocabulary.decode(tokens, prefix)
        return (written if all_beams else written[:, 0]).tolist()

    def _log_probability_of_pairs(self, inputs: Sentences, outputs: Sentences) -> np.ndarray:
        outputs = as_text(outputs)
        asked, answered = self._pair_batches(inputs, outputs)
        parts = zip(chunks(asked), chunks(answered), strict=True)
        losses = np.concatenate([np.zeros(0), *(self._teacher_force(*part)[0] for part in parts)])
        return -losses - self.vocabulary.tokenizer.unknown_words(outputs)[1]

    def attention(self, sentence: str, answer: str | None = None) -> AttentionMap:
        """Where the model looks in `sentence` for each token of `answer`, or of its own."""
        if not isinstance(self.networks["generator"], AttentionDecoder):
            raise UserError(f"this {self.name} has no attention; train a seq2seq with --attention")
        assert self.vocabulary.inputs is not None
        asked, answered = self._pair_batches([sentence], [answer or self.rewrite([sentence])[0]])
        across = self.vocabulary.inputs.show(asked[asked != PAD])
        down = self.vocabulary.show(answered[answered != PAD])
        weights = self._teacher_force(asked, answered)[1][0]
        return AttentionMap(across, down, weights[: len(down), : len(across)])

    def _check_reverse(self, reverse: "Rewriting", weight: float, config: DecodingConfig) -> None:
        if not isinstance(reverse, Rewriting):
            raise UserError("reverse must be a model from textgan_tf.load")
        ours, theirs = self.vocabulary, reverse.vocabulary
        if ours.inputs is None or theirs.inputs is None:
            raise UserError("--reverse reranks one seq2seq run by another")
        checked("reverse_weight", weight, float, low=0, high=1)
        if not config.beam:
            raise UserError("--reverse needs --beam")
        writes, reads, own = (
            set(map(str.lower, v.tokenizer.words)) for v in (theirs, ours.inputs, ours)
        )
        if len(writes & reads) < 0.8 * len(writes & own):
            raise UserError("the --reverse run must be trained with the two sides swapped")

    def _ranked_beams(
        self,
        z: np.ndarray,
        inputs: Text,
        config: DecodingConfig,
        prefix: str,
        reverse: "Rewriting | None",
        weight: float,
    ) -> np.ndarray:
        """(inputs, beams) sentences. `reverse` reranks them as in Li and Jurafsky (2016)."""
        tokens, scores = self._sampler.search(z, config, self._prefix_ids(prefix))
        (count, beams), is_found = scores.shape, np.isfinite(scores)
        candidates = self.vocabulary.decode(tokens.reshape(count * beams, -1), prefix)
        if reverse is not None:  # both directions are scaled for length alike
            repeated = inputs.take(np.repeat(np.arange(count), beams))
            scale = (reverse.vocabulary.batch(repeated) != PAD).sum(axis=1) ** config.length_penalty
            backward = reverse._log_probability_of_pairs(candidates, repeated) / scale
            scores = (1 - weight) * np.where(is_found, scores, 0)
            scores = np.where(is_found, scores + weight * backward.reshape(count, beams), -np.inf)
        sentences = np.where(is_found, np.array(candidates, object).reshape(count, beams), "")
        return np.take_along_axis(sentences, np.argsort(-scores, axis=1, kind="stable"), axis=1)

    def _pair_batches(self, inputs: Sentences, outputs: Sentences) -> tuple[np.ndarray, np.ndarray]:
        if self.vocabulary.inputs is None:
            raise UserError(f"{self.name} was not trained on pairs; use a seq2seq")
        asked, answered = self.vocabulary.inputs.prompts(inputs), self.vocabulary.batch(outputs)
        if len(asked) != len(answered):
            raise UserError(f"there are {len(asked):,} inputs and {len(answered):,} outputs")
        return asked, answered

    @functools.cached_property
    def _teacher_force(self) -> Callable[..., Tree]:
        """Each pair's loss, and its attention weights if there are any."""
        encoder, generator = self.networks["reader"], self.networks["generator"]

        def run(inputs: Tensor, tokens: Tensor) -> Tree:
            decoder, weights = generator.prepared(), ()
            given = (encoder(inputs), decoder.embed(tokens), lengths_of(tokens))
            if isinstance(decoder, AttentionDecoder):
                outputs, weights = decoder.outputs_and_attention(*given)
            else:
                outputs = decoder.teacher_force(*given)
            return ops.sum(decoder.token_losses(outputs, tokens), axis=1), weights

        return backend.compiled(run, encoder.variables + generator.variables)
