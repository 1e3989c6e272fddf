"""The meaning space: sentences as codes, and what a code says about its sentence."""

import functools
from typing import NamedTuple

import numpy as np

from textgan_tf.data.labels import Wanted
from textgan_tf.data.vocabulary import Sentences
from textgan_tf.decoding.inversion import Inverter
from textgan_tf.errors import UserError
from textgan_tf.inference.writing import Writing, chunks


class Cluster(NamedTuple):
    name: str  # "3" at the top, and "3.1" below it
    share: float
    examples: list[str]


class Meaning(Writing):
    def encode(self, sentences: Sentences, refine: bool = True) -> np.ndarray:
        """A code for each sentence: the encoder's, then refined until the generator fits it."""
        self._require_encoder()
        codes = [np.zeros((0, self.networks["prior"].code_size), np.float32)]
        for tokens in chunks(self.vocabulary.batch(sentences)):
            guesses = self._guess_codes(tokens)
            codes.append(self._invert(guesses, tokens) if refine else guesses)
        return np.concatenate(codes)

    def interpolate(
        self,
        first: str | None = None,
        second: str | None = None,
        steps: int = 10,
        seed: int = 0,
        labels: tuple[Wanted, Wanted] = (None, None),
    ) -> list[str]:
        """Decode a straight line between two sentences, or else two random codes with `labels`."""
        self._require_encoder()
        if steps < 2 or (first is None) != (second is None):
            raise UserError("interpolation takes two sentences or none, and at least 2 steps")
        if first is None or second is None:
            ends = [self.sample_codes(2, seed, label)[end] for end, label in enumerate(labels)]
        elif not first.strip() or not second.strip():
            raise UserError("cannot interpolate from an empty sentence")
        else:
            ends = list(self.encode([first, second]))
        return self.decode(np.linspace(ends[0], ends[1], steps))

    def features(self, sentences: Sentences, network: str = "encoder") -> np.ndarray:
        """What a network's CNN or RNN makes of each sentence. Long ones are cut to fit."""
        read = self._compiled(network, features=True)
        return np.concatenate([read(part) for part in chunks(self.vocabulary.batch(sentences))])

    def label_chances(
        self, sentences: Sentences, column: str | None = None
    ) -> dict[str, np.ndarray]:
        """Each label's probability for each sentence. Name a `column` if there are several."""
        if "classifier" not in self.networks:
            raise UserError(f"{self.name} has no classifier; use a semi_vae or a controlled_vae")
        labels = self.vocabulary.labels
        values, places = labels.attribute(column)
        parts = map(self._compiled("classifier"), chunks(self.vocabulary.batch(sentences)))
        chances = np.concatenate([np.zeros((0, labels.width), np.float32), *parts])
        return dict(zip(values, chances[:, places].T, strict=True))

    def classify(self, sentences: Sentences, column: str | None = None) -> list[str]:
        """The likeliest label of each sentence."""
        chances = self.label_chances(sentences, column)
        return np.take(list(chances), np.argmax(list(chances.values()), axis=0)).tolist()

    def clusters(self, examples: int = 3, seed: int = 0) -> list[Cluster]:
        """Each cluster of the prior, followed by those inside it, with generated examples."""
        return [
            Cluster(name, share, self.generate(examples, seed=seed + place, cluster=name))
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
            usual = np.asarray(labels.shares) @ labels.one_hot(labels.combinations)
            own = np.tile(usual.astype(np.float32), (len(tokens), 1))
        asked = labels.one_hot(labels.parse(label)[None])
        own = np.where(asked @ labels.same_attribute, asked, own)
        return np.concatenate([self._compiled("encoder")(tokens), own], 1)

    def _require_encoder(self) -> None:
        if "encoder" not in self.networks:
            raise UserError(f"{self.name} has no meaning space; use an ae, a vae or a textgan")

    @functools.cached_property
    def _invert(self) -> Inverter:
        return Inverter(self.networks["generator"])
