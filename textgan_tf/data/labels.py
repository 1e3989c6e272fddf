"""The attributes that sentences are labelled with, such as sentiment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from textgan_tf.errors import UserError

UNLABELLED = -1
MOST_COMBINATIONS = 256
Wanted = str | Sequence[str] | Mapping[str, str] | None


@dataclass(frozen=True)
class Labels:
    """A sentence's labels are a row of value numbers, one for each attribute."""

    values: dict[str, list[str]] = field(default_factory=dict)
    shares: list[float] = field(default_factory=lambda: [1.0])  # of each combination

    def __bool__(self) -> bool:
        return bool(self.values)

    @classmethod
    def found_in(cls, columns: Mapping[str, np.ndarray], weights: np.ndarray) -> "Labels":
        values = {name: sorted(set(cells.tolist()) - {""}) for name, cells in columns.items()}
        for name, found in values.items():
            if len(found) < 2:
                raise UserError(
                    f"the labels of {name} need two or more values, not {found}; choose another"
                    " --label-column, or pass --no-file-labels"
                )
        combinations = math.prod(map(len, values.values()))
        if combinations > MOST_COMBINATIONS:
            raise UserError(
                f"the labels have {combinations} combinations and the limit is"
                f" {MOST_COMBINATIONS}; choose another --label-column"
            )
        labels = cls(values)
        seen = labels.combination(labels.numbered(columns, len(weights)))
        # The small floor serves attributes that are never labelled on the same sentence.
        counts = np.bincount(seen[seen >= 0], weights[seen >= 0], combinations) + 1e-9
        return cls(values, (counts / counts.sum()).tolist())

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.values.values()]

    @property
    def width(self) -> int:
        return sum(self.sizes)

    @property
    def combinations(self) -> np.ndarray:
        return np.array(list(np.ndindex(*self.sizes)), np.int32)

    @property
    def same_attribute(self) -> np.ndarray:
        """(width, width): 1 where two places of a one-hot row belong to one attribute."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return (owners[:, None] == owners).astype(np.float32)

    @property
    def places(self) -> list[slice]:
        """Where each attribute is in a one-hot row."""
        return [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]

    def attribute(self, name: str | None) -> tuple[list[str], slice]:
        """An attribute's values and its place. The only one needs no name."""
        found = [
            (values, place)
            for (known, values), place in zip(self.values.items(), self.places, strict=True)
            if name is None or known.casefold() == name.casefold()
        ]
        if len(found) != 1:
            raise UserError(f"the column must be one of {', '.join(self.values)}")
        return found[0]

    def numbered(self, columns: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        rows = np.full((count, len(self.values)), UNLABELLED, np.int32)
        for place, (name, values) in enumerate(self.values.items()):
            for number, value in enumerate(values):
                rows[columns.get(name, np.full(count, "")) == value, place] = number
        return rows

    def combination(self, rows: np.ndarray) -> np.ndarray:
        """Each row's place in `combinations`, or UNLABELLED if any of its labels is missing."""
        strides = np.array([math.prod(self.sizes[at + 1 :]) for at in range(rows.shape[1])], int)
        return np.where((rows >= 0).all(axis=1), rows @ strides, UNLABELLED)

    def one_hot(self, rows: np.ndarray) -> np.ndarray:
        """(rows, width); a missing label is all zeros."""
        parts = [rows[:, [place]] == np.arange(size) for place, size in enumerate(self.sizes)]
        return np.concatenate([np.zeros((len(rows), 0)), *parts], 1).astype(np.float32)

    def parse(self, wanted: Wanted) -> np.ndarray:
        """A row of labels from "positive", "sentiment=positive", a list of those, or a dict."""
        if isinstance(wanted, Mapping):
            wanted = [f"{name}={value}" for name, value in wanted.items()]
        known = [
            (place, number, value, f"{name.casefold()}={value}")
            for place, (name, values) in enumerate(self.values.items())
            for number, value in enumerate(values)
        ]
        row = np.full(len(self.values), UNLABELLED, np.int32)
        for label in [wanted] if isinstance(wanted, str) else wanted or []:
            if not self:
                raise UserError("this model was trained without labels, so --label does not apply")
            matches = [entry for entry in known if label.strip().casefold() in entry[2:]]
            if len(matches) != 1:
                choices = ", ".join(entry[3] for entry in known)
                raise UserError(f"--label {label!r} must name exactly one of {choices}")
            row[matches[0][0]] = matches[0][1]
        return row

    def draw(self, uniform: np.ndarray, wanted: Wanted = None) -> np.ndarray:
        """Combinations that agree with `wanted`, as often as the training text has them."""
        row = self.parse(wanted)
        agree = ((row == UNLABELLED) | (self.combinations == row)).all(axis=1)
        bounds = np.cumsum(np.where(agree, self.shares, 0))
        return np.searchsorted(bounds, uniform * bounds[-1], "right")
