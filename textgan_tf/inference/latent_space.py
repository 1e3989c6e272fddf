"""Sentences as latent codes, and what a code says about its sentence."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from textgan_tf.data import END
from textgan_tf.data.labels import Wanted
from textgan_tf.data.vocabulary import Sentences
from textgan_tf.decoding.inversion import Inverter
from textgan_tf.errors import UserError
from textgan_tf.inference.arguments import as_count, as_seed
from textgan_tf.inference.generation import Generation, chunks


class Cluster(NamedTuple):
    name: str  # "3" at the top, and "3.1" below it
    share: float
    examples: list[str]


class LatentSpace(Generation):
    """The part of `TextModel` that needs an encoder."""

    def encode(self, sentences: Sentences, refine: bool = True) -> np.ndarray:
        """(n, latent_size): the encoder's codes, refined until they fit the generator."""
        self._require_encoder()
        codes = [np.zeros((0, self.networks["prior"].latent_size), np.float32)]
        for tokens in chunks(self.vocabulary.prompts(sentences)):
            guesses = self._guess_codes(tokens)
            codes.append(self._invert(guesses, tokens) if refine else guesses)
        return np.concatenate(codes)

    def interpolate(
        self,
        first: str | None = None,
        second: str | None = None,
        steps: int = 10,
        seed: int | None = 0,
        labels: Sequence[Wanted] = (None, None),
    ) -> list[str]:
        """Decode a straight line between two sentences, or else two random codes with `labels`."""
        self._require_encoder()
        seed = as_seed(seed)
        if as_count("steps", steps) < 2 or (first is None) != (second is None):
            raise UserError("interpolation takes two sentences or none, and at least 2 steps")
        if not isinstance(labels, tuple | list) or len(labels) != 2:
            raise UserError("labels must be a pair: one for each end")
        if first is None or second is None:
            ends = [self.sample_codes(2, seed, label)[end] for end, label in enumerate(labels)]
        elif (self.vocabulary.batch([first, second])[:, 0] == END).any():
            raise UserError("cannot interpolate from an empty sentence")
        else:
            ends = list(self.encode([first, second]))
        return self.decode(np.linspace(ends[0], ends[1], steps))

    def features(self, sentences: Sentences, network: str = "encoder") -> np.ndarray:
        """(n, size): the features of a network's CNN or RNN. Long sentences are cut to fit."""
        if network not in self.networks.keys() & {"encoder", "discriminator", "classifier"}:
            raise UserError(f"{self.name} has no {network} to take features from")
        extractor: Any = getattr(self.networks[network], "features", self.networks[network])
        parts = map(
            self._compiled(network, features=True), chunks(self.vocabulary.batch(sentences))
        )
        return np.concatenate([np.zeros((0, extractor.size), np.float32), *parts])

    def label_chances(
        self, sentences: Sentences, column: str | None = None
    ) -> dict[str, np.ndarray]:
        """Each label's probability for each sentence. Name a `column` if there are several."""
        if "classifier" not in self.networks:
            raise UserError(f"{self.name} has no classifier; use a semi_vae or a controlled_vae")
        labels = self.vocabulary.labels
        values, places = labels.attribute(column)
        parts = map(self._compiled("classifier"), chunks(self.vocabulary.prompts(sentences)))
        probabilities = np.concatenate([np.zeros((0, labels.layout.width), np.float32), *parts])
        return dict(zip(values, probabilities[:, places].T, strict=True))

    def classify(self, sentences: Sentences, column: str | None = None) -> list[str]:
        """The likeliest label of each sentence."""
        by_label = self.label_chances(sentences, column)
        return np.take(list(by_label), np.argmax(list(by_label.values()), axis=0)).tolist()

    def clusters(self, examples: int = 3, seed: int | None = 0) -> list[Cluster]:
        """Each cluster of the prior, followed by those inside it, with up to so many `examples`."""
        seed = as_seed(seed)
        return [
            Cluster(name, share, self.examples(examples, seed=seed + place, cluster=name))
            for place, (name, share) in enumerate(self.networks["prior"].hierarchy().listed())
        ]

    def cluster_of(self, sentences: Sentences) -> list[str]:
        """The name of each sentence's likeliest cluster, such as "3.1"."""
        return self.networks["prior"].hierarchy().likeliest(self.encode(sentences, refine=False))

    def _guess_codes(self, tokens: np.ndarray, label: Wanted = None) -> np.ndarray:
        """The encoder's codes. Labels not asked for are the classifier's, or the usual mix."""
        labels = self.vocabulary.labels
        if "classifier" in self.networks:
            own = self._compiled("classifier")(tokens)
        else:
            own = np.tile(labels.mean_one_hot(), (len(tokens), 1))
        filled = labels.layout.fill_in(labels.layout.one_hot(labels.parse(label)[None]), own)
        return np.concatenate([self._compiled("encoder")(tokens), filled], 1)

    def _require_encoder(self) -> None:
        if "encoder" not in self.networks:
            raise UserError(f"{self.name} has no latent space; use an ae, a vae or a textgan")

    @functools.cached_property
    def _invert(self) -> Inverter:
        return Inverter(self.networks["generator"])
