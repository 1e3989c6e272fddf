"""A sentence for each given one: a translation, an answer, or itself under another label."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor, Tree
from textgan_tf.console import say
from textgan_tf.data import PAD
from textgan_tf.data.batches import stream
from textgan_tf.data.labels import Wanted
from textgan_tf.data.text import Text
from textgan_tf.data.vocabulary import Sentences
from textgan_tf.decoding.rule import Rule
from textgan_tf.errors import UserError
from textgan_tf.inference.meaning import Meaning
from textgan_tf.inference.writing import chunks
from textgan_tf.losses.likelihood import token_losses
from textgan_tf.networks.attention import AttentiveGenerator
from textgan_tf.networks.parts import lengths_of, look_up


class AttentionMap(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    weights: np.ndarray  # (outputs, inputs)


class Rewriting(Meaning):
    def rewrite(
        self,
        inputs: Sentences,
        *,
        label: Wanted = None,
        seed: int = 0,
        prefix: str = "",
        reverse: "Rewriting | None" = None,
        reverse_weight: float = 0.3,
        **decoding: Any,
    ) -> list[str]:
        """One sentence for each of `inputs`, and "" for a blank one.

        A `reverse` model reranks the beams by how well each explains its input.
        """
        rule, rng = self.rule(**decoding), stream(seed, "words", 0)
        if self.vocabulary.inputs is None:
            self._require_encoder()
        self.vocabulary.labels.parse(label)
        if reverse is not None:
            self._check_reverse(reverse, reverse_weight, rule)
        reading = self.vocabulary.inputs or self.vocabulary
        text = reading.text(inputs)
        rows = reading.encode(text)
        if cut := np.sum(rows.lengths > reading.longest):
            say(f"cut {cut:,} inputs to this model's {reading.longest} tokens")
        written = np.full(len(text), "", object)
        by_length = np.argsort(rows.lengths, kind="stable")  # so that a batch ends together
        for part in chunks(by_length[rows.lengths[by_length] > 0]):
            tokens = rows.padded(part, reading.width)
            if "reader" in self.networks:
                codes = self._compiled("reader")(tokens)
            else:
                codes = self._guess_codes(tokens, label)
            if reverse is None:
                written[part] = self._write(codes, rule, rng, prefix)
            else:
                asked = text.take(part)
                written[part] = self._rerank(codes, asked, rule, prefix, reverse, reverse_weight)
        return written.tolist()

    def log_probability(self, inputs: Sentences, outputs: Sentences) -> np.ndarray:
        """log p(output | input) for each pair, in nats."""
        asked, answered = self._pair_batches(inputs, outputs)
        parts = zip(chunks(asked), chunks(answered), strict=True)
        return -np.concatenate([np.zeros(0), *(self._follow(*part)[0] for part in parts)])

    def attention(self, sentence: str, answer: str | None = None) -> AttentionMap:
        """Where the model looks in `sentence` for each word of `answer`, or of its own."""
        if not isinstance(self.networks["generator"], AttentiveGenerator):
            raise UserError(f"this {self.name} has no attention; train a seq2seq with --attention")
        assert self.vocabulary.inputs is not None
        asked, answered = self._pair_batches(sentence, answer or self.rewrite(sentence))
        across = self.vocabulary.inputs.spell(asked[asked != PAD])
        down = self.vocabulary.spell(answered[answered != PAD])
        weights = self._follow(asked, answered)[1][0]
        return AttentionMap(across, down, weights[: len(down), : len(across)])

    def _check_reverse(self, reverse: "Rewriting", weight: float, rule: Rule) -> None:
        if self.vocabulary.inputs is None or reverse.vocabulary.inputs is None:
            raise UserError("--reverse reranks one seq2seq run by another")
        if not rule.beam or not 0 <= weight <= 1:
            raise UserError("--reverse needs --beam, and --reverse-weight from 0 to 1")
        ours, theirs = self.vocabulary, reverse.vocabulary
        assert ours.inputs is not None
        if ours.tokenizer != theirs.tokenizer:
            raise UserError("the --reverse run must have the same --tokens and --keep-case")
        writes = set(theirs.words)
        if len(writes & set(ours.inputs.words)) < 0.8 * len(writes & set(ours.words)):
            raise UserError("the --reverse run must be trained with the two sides swapped")

    def _rerank(
        self,
        codes: np.ndarray,
        inputs: Text,
        rule: Rule,
        prefix: str,
        reverse: "Rewriting",
        weight: float,
    ) -> list[str]:
        """Li and Jurafsky (2016). Both directions are scaled for length alike."""
        tokens, forward = self._writer.search(codes, rule, self._prefix_ids(prefix))
        count, beams = forward.shape
        candidates = self.vocabulary.decode(tokens.reshape(count * beams, -1), prefix)
        repeated = inputs.take(np.repeat(np.arange(count), beams))
        scale = (reverse.vocabulary.batch(repeated) != PAD).sum(axis=1) ** rule.length_penalty
        backward = (reverse.log_probability(candidates, repeated) / scale).reshape(count, beams)
        found = np.isfinite(forward)
        scores = (1 - weight) * np.where(found, forward, 0) + weight * backward
        best = np.argmax(np.where(found, scores, -np.inf), axis=1)
        return [candidates[row * beams + beam] for row, beam in enumerate(best)]

    def _pair_batches(self, inputs: Sentences, outputs: Sentences) -> tuple[np.ndarray, np.ndarray]:
        if self.vocabulary.inputs is None:
            raise UserError(f"{self.name} was not trained on pairs; use a seq2seq")
        asked, answered = self.vocabulary.inputs.batch(inputs), self.vocabulary.batch(outputs)
        if len(asked) != len(answered):
            raise UserError(f"there are {len(asked):,} inputs and {len(answered):,} outputs")
        return asked, answered

    @functools.cached_property
    def _follow(self) -> Callable[..., Tree]:
        """Each pair's loss, and its weights of attention if there are any."""
        reader, generator = self.networks["reader"], self.networks["generator"]

        def follow(inputs: Tensor, tokens: Tensor) -> Tree:
            cell, weights = generator.cell(), ()
            given = (reader(inputs), look_up(generator.table, tokens), lengths_of(tokens))
            if isinstance(generator, AttentiveGenerator):
                outputs, weights = cell.follow_and_weigh(*given)
            else:
                outputs = cell.follow(*given)
            return ops.sum(token_losses(cell, outputs, tokens), axis=1), weights

        return backend.compiled(follow, reader.variables + generator.variables)
