"""A row as a file holds it, before it is known what its cells mean."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple


class Line(int):
    """The number of a line that is not enough to find a row by. Messages show it with what is.

    >>> f"line {Line(1, 'item 3')}"
    'line 1 (item 3)'
    """

    detail: str

    def __new__(cls, number: int, detail: str) -> "Line":
        line = super().__new__(cls, number)
        line.detail = detail
        return line

    def __str__(self) -> str:
        return f"{int(self)} ({self.detail})"


class Record(NamedTuple):
    """One data row as a file format gives it. Rows of JSON may each have a header of their own."""

    line: int
    header: tuple[str, ...]
    cells: Sequence[object]
    left_out: str | None = None  # why a corpus's or a tool's own reader says that it is not gold
    others: Sequence["Record"] = ()  # the same text, as further annotators labelled and marked it

    def cell(self, at: int | None) -> Any:
        """The cell at a position, or None if the row lacks it."""
        cell = self.cells[at] if at is not None and at < len(self.cells) else None
        return None if isinstance(cell, float) and math.isnan(cell) else cell  # NaN is how pandas writes a gap

    def get(self, name: str) -> Any:
        """The cell of a column, in any spelling of its name. None if the row lacks it or it is empty."""
        cell = self.cell(_places(self.header).get(column_key(name)))
        return None if is_blank([cell]) else cell

    def names(self, name: str) -> list[str]:
        """The header's spellings of a column's name: one, or none."""
        return [column for column in self.header if column_key(column) == column_key(name)]

    def as_dict(self) -> dict[str, Any]:
        return {column: self.cell(at) for at, column in enumerate(self.header)}


def is_blank(cells: Sequence[object]) -> bool:
    """A row with nothing in it is not a data row."""
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def has_columns(header: Sequence[str], *names: str) -> bool:
    """Whether a header has all these names, in any spelling."""
    return all(column_key(name) in _places(tuple(header)) for name in names)


@lru_cache(maxsize=16)
def _places(header: tuple[str, ...]) -> dict[str, int]:
    return {column_key(column): at for at, column in enumerate(header)}


@lru_cache(maxsize=256)
def column_key(name: str) -> str:
    """What all the spellings of a column's name share."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()
