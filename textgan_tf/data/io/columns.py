"""Finds the wanted columns among a table's own."""

from collections.abc import Sequence
from typing import NamedTuple

from textgan_tf.errors import UserError

TEXT_COLUMNS = ("text", "sentence")  # taken when no column is named


class Column(NamedTuple):
    """A column that was asked for: a name, a number from 1, or None for the text column."""

    name: str | None
    flag: str = "--column"

    @property
    def keys(self) -> tuple[str, ...]:
        return TEXT_COLUMNS if self.name is None else (column_key(self.name),)

    @property
    def number(self) -> int | None:
        return int(self.name) if self.name and self.name.strip().isdecimal() else None

    def is_in(self, header: Sequence[str]) -> bool:
        return any(column_key(cell) in self.keys for cell in header)

    def place(self, header: Sequence[str], table: str) -> int:
        """Its index in `header`, whose cells are empty if the table has none."""
        found = [place for place, cell in enumerate(header) if column_key(cell) in self.keys]
        found = [place for place in found if header[place] == self.name] or found
        if not found and (self.number or len(header) + 1) <= len(header):
            return int(self.name or 0) - 1
        named = [place for place, cell in enumerate(header) if cell.strip()]
        if not found and self.name is None and 1 in (len(header), len(named)):
            return max(named, default=0)  # the only column
        if len(found) != 1:
            names = ", ".join(repr(cell.strip()[:40]) for cell in header if cell.strip())
            has = f"its columns are {names}" if names else f"it has {len(header)} and no header"
            raise UserError(
                f"{table} has {'more than one' if found else 'no'} column named"
                f" {self.name or ' or '.join(TEXT_COLUMNS)}; {has}. Choose one with {self.flag},"
                " by name or by number"
            )
        return found[0]


def column_key(name: str) -> str:
    return name.strip().casefold()
