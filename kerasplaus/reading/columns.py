"""Which column of a file holds what: the names that corpora use, and the user's own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kerasplaus.errors import KerasplausError, error_at, listed, quoted

# Where a file has several names of one kind, the first here wins.
KNOWN_NAMES = {
    "premise": ("premise", "sentence1", "sentence_A", "context"),
    "hypothesis": ("hypothesis", "sentence2", "sentence_B"),
    "label": ("gold_label", "label", "entailment_judgment", "entailment_label", "labels"),
    "id": ("id", "pairID", "uid", "idx", "index"),
    "premise_marked": ("premise_marked", "Sentence1_marked"),
    "hypothesis_marked": ("hypothesis_marked", "Sentence2_marked"),
}

# How many rows of titles and notes may stand above a header.
MAX_TITLE_ROWS = 50


class Record(NamedTuple):
    """One data row as a file format gives it. Rows of JSON may each have a header of their own."""

    line: int
    header: tuple[str, ...]
    cells: Sequence[object]


@dataclass(frozen=True)
class Layout:
    """Positions in a row. `marked` has the premise's and the hypothesis's column for each annotator."""

    premise: int | None
    hypothesis: int | None
    label: int | None
    id: int | None
    marked: tuple[tuple[int | None, int | None], ...]


class Columns:
    """Finds our columns in the headers of one file. Case, spaces, hyphens and underscores in a name do not count.

    >>> Columns("pairs.csv", {"premise": "Text"}).layout(["Gold Label", "sentence2", "text"], line=1)
    Layout(premise=2, hypothesis=1, label=0, id=None, marked=())
    """

    def __init__(self, name: str, chosen: Mapping[str, str] | None = None) -> None:
        self._name = name
        self._chosen = dict(chosen or {})
        for ours in self._chosen:
            if ours not in KNOWN_NAMES:
                raise KerasplausError(f"--columns: unknown name {quoted(ours)}. Use {', '.join(KNOWN_NAMES)}.")
        taken = {_key(theirs) for theirs in self._chosen.values()}
        self._keys = {
            ours: [_key(self._chosen[ours])]
            if ours in self._chosen
            else [k for k in map(_key, names) if k not in taken]
            for ours, names in KNOWN_NAMES.items()
        }

    def sentences_named(self, cells: Sequence[str]) -> int:
        """How many of the two sentence columns these cells name. A header names both."""
        keys = set(map(_key, cells))
        return sum(not keys.isdisjoint(self._keys[ours]) for ours in ("premise", "hypothesis"))

    def is_used(self, cell: str) -> bool:
        """Whether a column of this name is one of ours."""
        return any(self._positions(ours, [_key(cell)], line=1) for ours in KNOWN_NAMES)

    def require(self, header: Sequence[str], line: int) -> None:
        """Raise unless the header has both sentences and every column that the user named."""
        keys = list(map(_key, header))
        for ours in dict.fromkeys(["premise", "hypothesis", *self._chosen]):
            if not self._positions(ours, keys, line):
                wanted = quoted(self._chosen[ours]) if ours in self._chosen else ours
                raise error_at(
                    self._name,
                    line,
                    f"no {wanted} column among {listed(header) or 'none'}. "
                    f"Name it in the header, or pass --columns {ours}=NAME.",
                )

    def layout(self, header: Sequence[str], line: int) -> Layout:
        keys = list(map(_key, header))
        premise, hypothesis, label, pair_id, premise_marked, hypothesis_marked = (
            self._positions(ours, keys, line) for ours in KNOWN_NAMES
        )
        annotators = sorted({*premise_marked, *hypothesis_marked})
        marked = tuple((premise_marked.get(k), hypothesis_marked.get(k)) for k in annotators)
        return Layout(premise.get(0), hypothesis.get(0), label.get(0), pair_id.get(0), marked)

    def _positions(self, ours: str, keys: list[str], line: int) -> dict[int, int]:
        """Positions by annotator's number, which is 0 for a name without one."""
        number = r"(\d{0,3})" if ours.endswith("_marked") else "()"
        for wanted in self._keys[ours]:
            pattern = re.compile(re.escape(wanted) + number)
            found = [(int(match[1] or 0), at) for at, key in enumerate(keys) if (match := pattern.fullmatch(key))]
            if len(dict(found)) < len(found):
                raise error_at(self._name, line, f"two columns have the name of the {ours}. Rename or remove one.")
            if found:
                return dict(found)
        return {}


def is_blank(cells: Sequence[object]) -> bool:
    """A row with nothing in it is not a data row."""
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()
