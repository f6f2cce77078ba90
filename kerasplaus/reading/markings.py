"""The highlights of one row: every annotator's, for every field, whether as stars, spans or masks."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any

from kerasplaus.data.examples import Flags
from kerasplaus.data.highlights import align
from kerasplaus.errors import quoted
from kerasplaus.reading.cells import BadRowError, StoredText, as_text, tidy
from kerasplaus.reading.columns import MAX_ANNOTATORS, Layout, Marking, Record, is_blank
from kerasplaus.reading.masks import flag_mask, split_masks
from kerasplaus.reading.spans import read_spans, split_spans

Reading = tuple[Flags, str | None]  # with a doubt about the way in which spans were counted


def read_highlights(
    record: Record, layout: Layout, stored: list[StoredText], unit: str | None
) -> tuple[list[list[Flags]], str | None]:
    """The flags as [annotator][field], and a doubt about them. Raises a ValueError if any do not fit their text.

    An empty cell gives `()`, and an annotator whose cells are all empty is absent. `unit` is what spans count.
    """
    found: list[list[Flags]] = []
    doubt = None
    for markings in layout.annotators:
        by_field, readers = zip(*(_marks(record, at, unit) for at in markings), strict=True)
        if len(counts := {len(marks) for marks in by_field if marks}) > 1:
            raise ValueError(f"one sentence has {min(counts)} annotators, and the other {max(counts)}")
        if len(found) + max(counts, default=0) > MAX_ANNOTATORS:
            raise BadRowError(f"the row is over the limit of {MAX_ANNOTATORS:,} annotators", "Keep fewer.")
        for annotator in zip_longest(*by_field):
            if annotator.count(None) == len(annotator):
                continue
            found.append([])
            for marks, read, text in zip(annotator, readers, stored, strict=True):
                flags, new_doubt = ((), None) if marks is None else read(marks, text)
                found[-1].append(flags)
                doubt = doubt or new_doubt
    return found, doubt


def _marks(record: Record, at: Marking, unit: str | None) -> tuple[list[Any], Callable[[Any, StoredText], Reading]]:
    """What each annotator in one field's cell gave, and the function that reads it."""
    if at.spans is not None and not is_blank([spans := record.cell(at.spans)]):
        return split_spans(spans), partial(read_spans, unit=unit)
    if marked := tidy(as_text(record.cell(at.marked), "marked text")):
        return [marked], _read_stars
    if isinstance(mask := record.cell(at.mask), ValueError):  # from a corpus's own reader, which could make none
        raise mask
    return [] if is_blank([mask]) else split_masks(mask), _read_mask


def _read_mask(mask: list[Any], stored: StoredText) -> Reading:
    return flag_mask(mask, stored), None


def _read_stars(marked: str, stored: StoredText) -> Reading:
    text = tidy(stored.text)
    if "*" not in marked and any(marked.count(sign) > text.count(sign) for sign in "[]<>{}_"):
        raise ValueError(f"{quoted(marked)} has other marks, where stars were expected, as in A *dog* runs")
    if (flags := align(text, marked)) is None:
        raise ValueError(f"in {quoted(marked)} the stars do not pair up, or the words differ from the plain text's")
    return flags, None
