"""The highlights of one row: every annotator's, for every field, whether as stars, spans, phrases or masks."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any

from kerasplaus.data.examples import Flags
from kerasplaus.data.highlights import align
from kerasplaus.errors import error_at, printable, quoted
from kerasplaus.reading.cells import BadRowError, StoredText, as_text, tidy
from kerasplaus.reading.columns import MAX_ANNOTATORS, Columns, Layout, Marking
from kerasplaus.reading.masks import flag_mask, split_masks
from kerasplaus.reading.phrases import flag_phrases, split_phrases
from kerasplaus.reading.records import Record, is_blank
from kerasplaus.reading.spans import read_spans, split_spans


def read_highlights(record: Record, layout: Layout, stored: list[StoredText]) -> list[list[Flags]]:
    """The flags as [annotator][field]. Raises a ValueError if any do not fit their text.

    An empty cell gives `()`, and an annotator whose cells are all empty is absent.
    """
    found: list[list[Flags]] = []
    for markings in layout.annotators:
        by_field, readers = zip(*(_marks(record, at) for at in markings), strict=True)
        if len(counts := {len(marks) for marks in by_field if marks}) > 1:
            raise ValueError(f"one sentence has {min(counts)} annotators, and the other {max(counts)}")
        if len(found) + max(counts, default=0) > MAX_ANNOTATORS:
            raise BadRowError(f"the row is over the limit of {MAX_ANNOTATORS:,} annotators", "Keep fewer.")
        for annotator in zip_longest(*by_field):
            if annotator.count(None) < len(annotator):
                fields = zip(annotator, readers, stored, strict=True)
                found.append([() if marks is None else read(marks, text) for marks, read, text in fields])
    return found


def look_for_stars(record: Record, layout: Layout, stored: list[StoredText], columns: Columns) -> None:
    """Keep what `require_stars` needs. One cell cannot tell: it may be a careless copy with nothing marked."""
    for markings in layout.annotators:
        for field, at, text in zip(columns.fields, markings, stored, strict=True):
            if at.marked is None or (column := record.header[at.marked]) in columns.starred:
                continue
            marked = tidy(as_text(record.cell(at.marked), "marked text"))
            if marked.count("*") > text.text.count("*"):
                columns.starred.add(column)
            elif marked and marked.split() != tidy(text.text).split():
                columns.not_copies.setdefault(column, (record.line, field))


def require_stars(name: str, columns: Columns) -> None:
    """A marked column that has no star, and is no copy of the texts, holds highlights of some other kind."""
    for column, (line, field) in columns.not_copies.items():
        if column not in columns.starred:
            unnumbered = printable(column.rstrip("0123456789_ ") or column)
            raise error_at(
                name,
                line,
                f"the column {quoted(column)} has no stars, and differs from the {field}. Mark words as in A *dog* "
                f"runs, or if it quotes phrases, pass it as --columns {field}_phrases={unnumbered}",
            )


def _marks(record: Record, at: Marking) -> tuple[list[Any], Callable[[Any, StoredText], Flags]]:
    """What each annotator in one field's cell gave, and the function that reads it."""
    if at.spans is not None and not is_blank([spans := record.cell(at.spans)]):
        return split_spans(spans), partial(read_spans, offsets=at.offsets)
    if at.phrases is not None and not is_blank([phrases := record.cell(at.phrases)]):
        return split_phrases(phrases), flag_phrases
    if marked := tidy(as_text(record.cell(at.marked), "marked text")):
        return [marked], _read_stars
    if isinstance(mask := record.cell(at.mask), ValueError):  # from a corpus's own reader, which could make none
        raise mask
    return [] if is_blank([mask]) else split_masks(mask), flag_mask


def _read_stars(marked: str, stored: StoredText) -> Flags:
    text = tidy(stored.text)
    if "*" not in marked and any(marked.count(sign) > text.count(sign) for sign in "[]<>{}_"):
        raise ValueError(f"{quoted(marked)} has other marks, where stars were expected, as in A *dog* runs")
    if (flags := align(text, marked)) is None:
        raise ValueError(f"in {quoted(marked)} the stars do not pair up, or the words differ from the plain text's")
    return flags
