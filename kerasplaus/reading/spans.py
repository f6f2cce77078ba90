"""Highlights as character spans, in the forms that annotation tools export."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from kerasplaus.data.examples import Flags
from kerasplaus.data.highlights import flag_spans
from kerasplaus.data.tokens import token_spans
from kerasplaus.errors import quoted
from kerasplaus.reading.cells import BadRowError, StoredText
from kerasplaus.reading.lists import parse_cell
from kerasplaus.reading.offsets import Count, Offsets, possible_counts


class Span(NamedTuple):
    start: int
    end: int
    text: str | None = None  # what the file says that it holds


def split_spans(cell: object) -> list[Any]:
    """The spans of each annotator in a cell that holds one list of spans, or a list of such lists.

    >>> split_spans("[[0, 3]]"), split_spans("[[[0, 3]], []]")
    ([[[0, 3]]], [[[0, 3]], []])
    """
    value = parse_cell(cell)
    if not isinstance(value, list | tuple):
        raise ValueError(f"{quoted(cell)} is not a JSON list of spans, such as [[0, 5]]")
    return list(value) if value and all(each is None or _holds_spans(each) for each in value) else [value]


def read_spans(items: Sequence[Any], stored: StoredText, offsets: Offsets) -> Flags:
    """One annotator's flags. `offsets` is all that is known of how their numbers count.

    `items` are `[start, end]`, `[start, end, name]` or `{"start": …, "end": …}`, or else every highlighted character's
    offset. Raises a ValueError that says what is wrong with them, or a BadRowError if they can be read in two ways.

    >>> read_spans([[0, 3, "POS"], {"start": 8, "end": 11, "text": "dog"}], StoredText("Big old dog"), Offsets())
    (True, False, True)
    """
    _refuse_masks(items, stored)
    are_offsets = len(items) > 0 and all(map(_is_whole, items))
    spans = _runs(items) if are_offsets else list(map(_span, items))
    readings: dict[Offsets, Flags] = {}
    errors = []
    counts = possible_counts(stored.text, stored.crlf)
    for count in sorted(counts, key=lambda count: not offsets.allows(count.way)):
        try:
            places = [_place(span, stored.text, count) for span in spans]
            _check_borders(places, stored, are_offsets=are_offsets)
        except ValueError as error:
            errors.append(error)
            continue
        readings[count.way] = flag_spans(stored.text, places)
        if all(span.text is not None for span in spans):  # their own text has shown that this count is right
            return readings[count.way]
    if allowed := {way: flags for way, flags in readings.items() if offsets.allows(way)}:
        return _agreed(allowed)
    if readings:
        raise ValueError(f"{errors[0]}. It fits if it is counted another way: pass --offsets {next(iter(readings))}")
    raise errors[0]


def _agreed(readings: dict[Offsets, Flags]) -> Flags:
    """The flags that every way of counting gives."""
    for one, other in combinations(readings, 2):
        if readings[one] != readings[other]:
            if one.unit != other.unit:
                what, ways = "an emoji", "code-points counts as Python does, and utf-16 as JavaScript does"
            else:
                what, ways = "a CRLF line break", "crlf-2 counts as pandas does, and crlf-1 as an editor does"
            raise BadRowError(
                f"the spans mark other words if {what} counts as two characters than if it counts as one",
                f"Pass --offsets {one} or --offsets {other}: {ways}.",
            )
    return next(iter(readings.values()))


def _holds_spans(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(span, list | tuple | dict) for span in value)


def _is_whole(value: object) -> bool:
    if isinstance(value, str):
        return value.isdecimal() and len(value) < 10
    return isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0


def _refuse_masks(items: Sequence[Any], stored: StoredText) -> None:
    """The mask of a text of two or three words has the shape of a span, and any mask that of a list of offsets."""
    lists = items if _holds_spans(items) else [items]
    if not any(lists) or any(value not in (0, 1, "0", "1") for each in lists for value in each):
        return
    if any(len(each) > 3 or len(each) == len(stored.words()) for each in lists):
        if stored.tokens is None and _is_first_word(items, stored.text):
            return
        raise ValueError(f"{quoted(items)} looks like a mask. Name its column FIELD_mask, and not FIELD_spans")


def _is_first_word(items: Sequence[Any], text: str) -> bool:
    """The span [[0, 1]] is exactly the first word of "I agree", and the offsets [0, 1] are that of "so dull"."""
    _, end = token_spans(text)[0]
    if _holds_spans(items):
        return [list(each) for each in items] == [[0, end]]
    return list(items) == list(range(end))


def _span(span: object) -> Span:
    ends, stated = span[:2] if isinstance(span, list | tuple) and len(span) in (2, 3) else (None, None), None
    if isinstance(span, dict):  # doccano's relation projects write start_offset
        ends, stated = [span.get(key, span.get(f"{key}_offset")) for key in ("start", "end")], span.get("text")
    if not all(map(_is_whole, ends)):
        raise ValueError(f"the span {quoted(span)} has no whole numbers for its start and end")
    start, end = map(int, ends)
    return Span(start, end, None if stated is None else str(stated))


def _runs(offsets: Sequence[Any]) -> list[Span]:
    """Characters that are neighbours make one span."""
    chosen = set(map(int, offsets))
    starts = sorted(at for at in chosen if at - 1 not in chosen)
    ends = sorted(at for at in chosen if at + 1 not in chosen)
    return [Span(start, end + 1) for start, end in zip(starts, ends, strict=True)]


def _place(span: Span, text: str, count: Count) -> tuple[int, int]:
    start, end, shown = count.place(span.start), count.place(span.end), f"the span [{span.start}, {span.end}]"
    if start > end:
        raise ValueError(f"{shown} is reversed")
    if start < 0 or end > len(text):
        raise ValueError(f"{shown} is out of range for a text of {len(text):,} characters")
    if span.text is not None and _words(span.text) != _words(text[start:end]):
        raise ValueError(f"{shown} holds {quoted(text[start:end])}, and not its text {quoted(span.text)}")
    return start, end


def _words(text: str) -> list[str]:
    """Label Studio closes the double spaces in a span's text, and writes a line break as a backslash and an n."""
    return text.replace("\\n", " ").split()


def _check_borders(places: list[tuple[int, int]], stored: StoredText, *, are_offsets: bool) -> None:
    """Numbers that count words fit any text as characters too. Where that is a likely mistake, cut words show it."""
    if stored.tokens is None and not are_offsets:
        return
    tokens = token_spans(stored.text)
    borders = {border for token in tokens for border in token}
    cutting = [(start, end) for start, end in places if start not in borders or end not in borders]
    if not cutting:
        return
    start, end = cutting[0]
    if are_offsets and any(end - start == 1 for start, end in cutting):
        raise ValueError(
            "the list has no whole numbers in pairs, as in [[0, 5]], and as a list of every highlighted character's "
            "offset it marks single letters"
        )
    if max(end for _, end in places) <= len(tokens):
        raise ValueError(
            f"the characters {start} to {end} are not whole words. If the numbers count words, give a mask instead"
        )
