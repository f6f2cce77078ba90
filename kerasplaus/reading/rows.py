"""From a file's records to pairs, one row at a time."""

import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from kerasplaus.data.examples import Flags, Pair
from kerasplaus.data.highlights import align
from kerasplaus.data.tokens import MAX_TOKENS, tokenize
from kerasplaus.errors import error_at
from kerasplaus.reading.columns import Columns, Layout, Record, is_blank
from kerasplaus.reading.formats.text import START, SURROGATE, WHOLE
from kerasplaus.reading.labels import LabelReader
from kerasplaus.reading.sources import read_records, source_name


@dataclass(frozen=True, slots=True)
class Row:
    """One data row, which starts at `line`. `problem` says why its pair cannot be used, if it cannot."""

    pair: Pair
    line: int
    problem: str | None = None
    unaligned: bool = False  # it had highlights, and lost them
    has_label_column: bool = False


def read_rows(
    source: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
    with_annotations: bool = True,
) -> Iterator[Row]:
    """Every data row of `source`, in order. The arguments are those of `read_corpus`.

    Without annotations, labels and highlights are not read at all, memory stays constant, and a row that is too long
    or malformed has a `problem` where it would otherwise raise an error.
    """
    name = source_name(source)
    finder = Columns(name, columns)
    read_label = LabelReader(name, label_order)
    layouts: dict[tuple[str, ...], Layout] = {}
    for record in read_records(source, finder, WHOLE if with_annotations else START):
        layout = layouts.get(record.header)
        if layout is None:
            if len(layouts) > 16:  # every JSON object may have other keys
                layouts.popitem()
            layout = layouts[record.header] = finder.layout(record.header, record.line)
        try:
            row = _read_row(record, layout, read_label if with_annotations else None)
        except _BadRowError as error:
            problem, advice = error.args
            if with_annotations:
                raise error_at(name, record.line, f"{problem}. {advice}") from None
            row = Row(Pair("", "", id=_id(record, layout)), record.line, problem)
        yield row


class _BadRowError(Exception):
    """Its two arguments are what is wrong with a row, and what to do about it."""


def _read_row(record: Record, layout: Layout, read_label: LabelReader | None) -> Row:
    line, header, cells = record
    if len(cells) > len(header) and not is_blank(cells[len(header) :]):
        raise _BadRowError(
            f"{len(cells)} cells under a header of {len(header)}", "Put quotes round a cell that holds the delimiter."
        )
    premise = _shared(_sentence(record, layout.premise, "premise"))
    hypothesis = _sentence(record, layout.hypothesis, "hypothesis")
    problem = "empty premise" if not premise else "empty hypothesis" if not hypothesis else None
    if read_label is None:
        return Row(Pair(premise, hypothesis, id=_id(record, layout)), line, problem)

    label = read_label(_text(record, layout.label, "label"), line)
    highlights = ((), ()) if problem else _highlights(record, layout, premise, hypothesis)
    pair = Pair(premise, hypothesis, label, _id(record, layout), *(highlights or ((), ())))
    return Row(pair, line, problem, unaligned=highlights is None, has_label_column=layout.label is not None)


def _highlights(
    record: Record, layout: Layout, premise: str, hypothesis: str
) -> tuple[tuple[Flags, ...], tuple[Flags, ...]] | None:
    """Each side's flags by annotator, or None if any marked sentence does not fit its plain one."""
    premise_flags, hypothesis_flags = [], []
    for premise_at, hypothesis_at in layout.marked:
        marked_premise = _text(record, premise_at, "marked premise")
        marked_hypothesis = _text(record, hypothesis_at, "marked hypothesis")
        if marked_premise or marked_hypothesis:
            first, second = align(premise, marked_premise), align(hypothesis, marked_hypothesis)
            if first is None or second is None:
                return None
            premise_flags.append(first)
            hypothesis_flags.append(second)
    return tuple(premise_flags), tuple(hypothesis_flags)


def _cell(record: Record, at: int | None) -> object:
    cell = record.cells[at] if at is not None and at < len(record.cells) else None
    return None if isinstance(cell, float) and math.isnan(cell) else cell  # NaN is how pandas writes a gap


def _text(record: Record, at: int | None, what: str) -> str:
    cell = _cell(record, at)
    if isinstance(cell, list | dict):
        raise _BadRowError(f"the {what} is a list or an object", "Write it as text.")
    text = "" if cell is None else cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    if not text.isascii():  # an accent stored apart from its letter would split the word
        text = unicodedata.normalize("NFC", SURROGATE.sub("\ufffd", text))
    return text.rstrip("\0").strip()  # fixed-width exports pad with NUL


def _sentence(record: Record, at: int | None, side: str) -> str:
    text = _text(record, at, side)
    # Lower-casing at most doubles the characters, so a short text needs no counting.
    if 2 * len(text) > MAX_TOKENS and (count := len(tokenize(text))) > MAX_TOKENS:
        raise _BadRowError(
            f"the {side} has {count:,} tokens, over the limit of {MAX_TOKENS:,}", "Shorten or remove it."
        )
    return text


def _id(record: Record, layout: Layout) -> str | int | None:
    cell = _cell(record, layout.id)
    if cell is None or type(cell) is int:
        return cell
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return SURROGATE.sub("\ufffd", str(cell)).strip() or None


@lru_cache(maxsize=16)
def _shared(premise: str) -> str:
    """One string for a premise, however many of the rows nearby repeat it."""
    return premise
