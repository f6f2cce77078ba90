"""Which column of a file holds what: the names that corpora use, and the user's own."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kerasplaus.data.task import PAIR, SINGLE
from kerasplaus.errors import KerasplausError, error_at, listed, quoted

# Where a file has several names of one kind, the first here wins.
KNOWN_NAMES = {
    "premise": ("premise", "sentence1", "sentence_A", "context"),
    "hypothesis": ("hypothesis", "sentence2", "sentence_B", "statement"),
    "text": ("text", "sentence", "Input.text"),
    "label": ("gold_label", "label", "entailment_judgment", "entailment_label", "labels", "Input.label"),
    "id": ("id", "pairID", "uid", "idx", "index"),
    "premise_marked": ("premise_marked", "Sentence1_marked"),
    "hypothesis_marked": ("hypothesis_marked", "Sentence2_marked"),
    "text_marked": ("text_marked",),
    **{f"{field}_spans": (f"{field}_spans",) for field in (*PAIR, *SINGLE)},
}

# A corpus is held in memory. SNLI, MultiNLI and ANLI together have 1.2 million rows.
MAX_ROWS = 2_000_000

# How many rows of titles and notes may stand above a header.
MAX_TITLE_ROWS = 50


class Record(NamedTuple):
    """One data row as a file format gives it. Rows of JSON may each have a header of their own."""

    line: int
    header: tuple[str, ...]
    cells: Sequence[object]


class Marking(NamedTuple):
    """Where one annotator's highlights of one field are: as stars, as spans, or nowhere."""

    marked: int | None
    spans: int | None


@dataclass(frozen=True)
class Layout:
    """Positions in a row."""

    texts: tuple[int | None, ...]  # of each field
    label: int | None
    id: int | None
    annotators: tuple[tuple[Marking, ...], ...]  # [annotator][field]


class Columns:
    """Finds our columns in the headers of one file. Case, spaces, hyphens and underscores in a name do not count.

    >>> Columns("pairs.csv", {"premise": "Text"}).layout(["Gold Label", "sentence2", "text"], line=1)
    Layout(texts=(2, 1), label=0, id=None, annotators=())
    """

    def __init__(self, name: str, chosen: Mapping[str, str] | None = None) -> None:
        self._name = name
        self._chosen = dict(chosen or {})
        self.fields: tuple[str, ...] = PAIR  # until `require` has seen the header
        self.label_order: list[str] | None = None  # if the file states it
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

    def texts_named(self, cells: Sequence[str]) -> float:
        """The share of an example's text columns that these cells name. A header names them all."""
        fields = self._fields_of(cells)
        return len(self._named(cells, fields)) / len(fields)

    def has_spans(self, cells: Sequence[str]) -> bool:
        return any(self._positions(f"{field}_spans", list(map(_key, cells)), line=1) for field in self.fields)

    def is_used(self, cell: str) -> bool:
        """Whether a column of this name is one of ours."""
        return any(self._positions(ours, [_key(cell)], line=1) for ours in KNOWN_NAMES)

    def require(self, header: Sequence[str], line: int) -> None:
        """Settle the fields. Raise unless the header has them all, and every column that the user named."""
        keys, self.fields = list(map(_key, header)), self._fields_of(header)
        for ours in dict.fromkeys([*self.fields, *self._chosen]):
            if not self._positions(ours, keys, line):
                neither = ours not in self._chosen and not self._named(header, self.fields)
                wanted = quoted(self._chosen[ours]) if ours in self._chosen else ours
                raise error_at(
                    self._name,
                    line,
                    f"no {wanted} column{' and no pair of sentences' * neither} among {listed(header) or 'none'}. "
                    f"Name it in the header, or pass --columns {ours}=NAME{' or premise=A,hypothesis=B' * neither}.",
                )

    def layout(self, header: Sequence[str], line: int) -> Layout:
        keys = list(map(_key, header))
        *texts, label, example_id = (self._positions(ours, keys, line).get(0) for ours in (*self.fields, "label", "id"))
        found = [[self._positions(f"{field}_{way}", keys, line) for way in Marking._fields] for field in self.fields]
        numbers = sorted({number for ways in found for way in ways for number in way})
        annotators = tuple(tuple(Marking(marked.get(k), spans.get(k)) for marked, spans in found) for k in numbers)
        return Layout(tuple(texts), label, example_id, annotators)

    def _fields_of(self, cells: Sequence[str]) -> tuple[str, ...]:
        """One column of a pair is enough for a pair, so that a misnamed second one is an error and not ignored."""
        if "text" in self._chosen:
            return SINGLE
        return PAIR if self._named(cells, PAIR) or not self._chosen.keys().isdisjoint(PAIR) else SINGLE

    def _named(self, cells: Sequence[str], fields: tuple[str, ...]) -> list[str]:
        keys = set(map(_key, cells))
        return [field for field in fields if not keys.isdisjoint(self._keys[field])]

    def _positions(self, ours: str, keys: list[str], line: int) -> dict[int, int]:
        """Positions by annotator's number, which is 0 for a name without one."""
        number = r"(\d{0,3})" if ours.endswith(("_marked", "_spans")) else "()"
        for wanted in self._keys[ours]:
            pattern = re.compile(re.escape(wanted) + number)
            found = [(int(match[1] or 0), at) for at, key in enumerate(keys) if (match := pattern.fullmatch(key))]
            if len(dict(found)) < len(found):
                raise error_at(self._name, line, f"two columns have the name of the {ours}. Rename or remove one.")
            if found:
                return dict(found)
        return {}


Require = Callable[[Sequence[str], int], None]  # raises unless a header at a line will do


def is_blank(cells: Sequence[object]) -> bool:
    """A row with nothing in it is not a data row."""
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()
