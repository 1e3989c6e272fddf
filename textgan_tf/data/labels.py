"""The attributes that sentences are labelled with, such as sentiment."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from textgan_tf.errors import UserError

UNLABELLED = -1
FEW_COMBINATIONS = 256  # more must have a few sentences each: a column of ids has not
UNSEEN = 1e-9  # counts for a combination of labels that no sentence has
_MISSING = {"nan", "null", "n/a", "#n/a", "<na>"}  # as tables write an empty cell
Wanted = str | int | Sequence[str | int] | Mapping[str, str | int] | None


@functools.lru_cache(2**16, typed=True)
def label_key(typed: object) -> str:
    """What all the spellings of a label share: `1.0` is `1`, and `NaN` is no label at all."""
    key = " ".join(unicodedata.normalize("NFKC", str(typed)).casefold().split())
    key = re.sub(r"(?<=\w)\.$", "", key)
    return "" if key in _MISSING else re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", key)


def label_words(typed: str) -> str:
    """`card_arrival` and `CardArrival` as "card arrival"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_|(?<=\w)[./:-](?=[^\W\d])", " ", typed)
    return " ".join(spaced.lower().split()) or typed


@dataclass(frozen=True)
class LabelLayout:
    """Where labels lie in a one-hot row: the attributes side by side, `sizes` values each."""

    sizes: Sequence[int] = ()

    @property
    def width(self) -> int:
        return sum(self.sizes)

    @property
    def places(self) -> list[slice]:
        """Each attribute's columns."""
        return [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]

    @functools.cached_property
    def combinations(self) -> np.ndarray:
        """(combinations, attributes): every way to give each attribute a value."""
        return np.array(list(np.ndindex(*self.sizes)), np.int32)

    def combination(self, rows: np.ndarray) -> np.ndarray:
        """Each row's place in `combinations`, or UNLABELLED if any of its labels is missing."""
        strides = np.array([math.prod(self.sizes[at + 1 :]) for at in range(rows.shape[1])], int)
        return np.where((rows >= 0).all(axis=1), rows @ strides, UNLABELLED)

    def one_hot(self, rows: np.ndarray) -> np.ndarray:
        """(rows, attributes) value numbers as (rows, width). A missing label is all zeros."""
        parts = [rows[:, [place]] == np.arange(size) for place, size in enumerate(self.sizes)]
        return np.concatenate([np.zeros((len(rows), 0)), *parts], 1).astype(np.float32)

    def likeliest(self, scores: np.ndarray) -> np.ndarray:
        """(rows, width) scores as (rows, attributes): the number of each attribute's best value."""
        return np.stack([scores[:, place].argmax(axis=1) for place in self.places], axis=1)

    def fill_in(self, labels: Any, guesses: Any) -> Any:
        """One-hot `labels`, with `guesses` for the attributes that they lack; arrays or tensors."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return labels + guesses * (1 - labels @ (owners[:, None] == owners).astype(np.float32))


@dataclass(frozen=True)
class Labels:
    """Each attribute's values, as typed. A sentence's labels are a row of value numbers."""

    values: dict[str, list[str]] = field(default_factory=dict)
    shares: list[float] = field(default_factory=lambda: [1.0])  # of each combination

    def __bool__(self) -> bool:
        return bool(self.values)

    @functools.cached_property
    def layout(self) -> LabelLayout:
        return LabelLayout([len(values) for values in self.values.values()])

    @classmethod
    def found_in(cls, columns: Mapping[str, np.ndarray], weights: np.ndarray) -> "Labels":
        """From each attribute's cells, and how much each sentence counts."""
        values = {name: _distinct(cells) for name, cells in columns.items()}
        for name, found in values.items():
            if len(found) < 2:
                raise UserError(
                    f"the labels of {name} need two or more values, not {found}; choose another"
                    " --label-column, or pass --no-file-labels"
                )
        combinations = math.prod(map(len, values.values()))
        if combinations > max(len(weights) / 1.5, FEW_COMBINATIONS):
            raise UserError(
                f"the labels have {combinations:,} combinations for {len(weights):,} sentences,"
                " so most have one sentence or none; choose another --label-column"
            )
        labels = cls(values)
        seen = labels.layout.combination(labels.numbered(columns, len(weights)))
        # The small floor serves attributes that are never labelled on the same sentence.
        counts = np.bincount(seen[seen >= 0], weights[seen >= 0], combinations) + UNSEEN
        return cls(values, (counts / counts.sum()).tolist())

    def attribute(self, name: str | None) -> tuple[list[str], slice]:
        """An attribute's values and its columns. The only one needs no name."""
        found = [
            (values, place)
            for (known, values), place in zip(self.values.items(), self.layout.places, strict=True)
            if name is None or known.casefold() == str(name).casefold()
        ]
        if len(found) != 1:
            raise UserError(f"the column must be one of {', '.join(self.values)}")
        return found[0]

    def numbered(self, columns: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        """(count, attributes): the number of each cell's value, or UNLABELLED."""
        rows = np.full((count, len(self.values)), UNLABELLED, np.int32)
        for place, (name, values) in enumerate(self.values.items()):
            if name in columns:
                numbers = {cell: _number(cell, values) for cell in set(columns[name])}
                rows[:, place] = [numbers[cell] for cell in columns[name]]
        return rows

    def parse(self, wanted: Wanted) -> np.ndarray:
        """A row of labels from "positive", "sentiment=positive", a list of those, or a dict."""
        if isinstance(wanted, Mapping):
            wanted = [f"{name}={value}" for name, value in wanted.items()]
        elif isinstance(wanted, str) or not isinstance(wanted, Iterable):
            wanted = [] if wanted is None else [wanted]
        row = np.full(len(self.values), UNLABELLED, np.int32)
        for label in map(str, wanted):
            if not self:
                raise UserError("this model was trained without labels, so --label does not apply")
            column, _, value = label.partition("=")
            numbers = [
                _number(value if column.strip().casefold() == name.casefold() else label, values)
                for name, values in self.values.items()
            ]
            if sum(number >= 0 for number in numbers) != 1:
                choices = (f"{name}={v}" for name, values in self.values.items() for v in values)
                raise UserError(f"--label {label!r} must name exactly one of {', '.join(choices)}")
            row[np.argmax(numbers)] = max(numbers)
        return row

    def probabilities(self, wanted: Wanted = None) -> np.ndarray:
        """Of each combination: as in the training text, among those that agree with `wanted`."""
        row = self.parse(wanted)
        agree = ((row == UNLABELLED) | (self.layout.combinations == row)).all(axis=1)
        return np.where(agree, self.shares, 0) / np.where(agree, self.shares, 0).sum()

    def in_use(self, wanted: Wanted = None) -> np.ndarray:
        """Which combinations the training text has, among those that agree with `wanted`."""
        probabilities = self.probabilities(wanted)
        return probabilities > 100 * UNSEEN * probabilities.max()

    def typed(self, combination: int) -> list[str]:
        """The value of each attribute."""
        numbers = self.layout.combinations[combination]
        return [values[n] for values, n in zip(self.values.values(), numbers, strict=True)]

    def name(self, combination: int) -> str:
        return " and ".join(self.typed(combination))

    def prompts(self) -> list[str]:
        """For each combination, what a pretrained generator reads before it writes."""
        each = map(self.typed, range(len(self.layout.combinations)))
        return [", ".join(map(label_words, typed)) + ":" for typed in each]

    def as_examples(self) -> tuple[list[str], np.ndarray]:
        """Each value's words as a sentence, and the rows that give each that label alone."""
        rows = np.full((self.layout.width, len(self.values)), UNLABELLED, np.int32)
        for attribute, place in enumerate(self.layout.places):
            rows[place, attribute] = range(place.stop - place.start)
        return [label_words(value) for values in self.values.values() for value in values], rows

    def mean_one_hot(self) -> np.ndarray:
        """(width,): the mean labels of the training text."""
        return (self.shares @ self.layout.one_hot(self.layout.combinations)).astype(np.float32)

    def draw(self, uniform: np.ndarray, wanted: Wanted = None) -> np.ndarray:
        """A combination for each uniform number, by `probabilities`."""
        bounds = np.cumsum(self.probabilities(wanted))
        return np.searchsorted(bounds, uniform * bounds[-1], "right")


def _distinct(cells: np.ndarray) -> list[str]:
    """Each label once, in its commonest spelling."""
    counts, spellings = Counter(cells.tolist()), dict[str, str]()
    for typed in sorted(counts, key=lambda typed: (-counts[typed], len(typed), typed)):
        spellings.setdefault(label_key(typed), typed)
    return [spellings[key] for key in sorted(spellings) if key]


def _number(typed: str, values: list[str]) -> int:
    # Runs of format 1 may list both 1 and 1.0, so the nearer spelling goes first.
    for key in (lambda label: label.strip().casefold(), label_key):
        if key(typed) and key(typed) in (keys := list(map(key, values))):
            return keys.index(key(typed))
    return UNLABELLED
