"""Highlights as character spans, in the forms that annotation tools export."""

import json

from kerasplaus.errors import quoted


def read_spans(cell: object, text: str) -> list[tuple[int, int]]:
    """A list of `[start, end]`, `[start, end, name]` or `{"start": …, "end": …}`, or that as JSON text.

    They count the code points of `text`. Raises a ValueError that says what is wrong with them.

    >>> read_spans('[[0, 3, "POS"], {"start": 4, "end": 7, "text": "dog"}]', "Big dog")
    [(0, 3), (4, 7)]
    """
    if isinstance(cell, ValueError):  # from a corpus's own reader, which could make no spans
        raise cell
    try:
        spans = json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        spans = None
    if not isinstance(spans, list | tuple):
        raise ValueError(f"{quoted(cell)} is not a JSON list of spans, such as [[0, 5]]")
    return [_span(span, text) for span in spans]


def _span(span: object, text: str) -> tuple[int, int]:
    span = span.tolist() if hasattr(span, "tolist") else span
    ends, stated = span[:2] if isinstance(span, list | tuple) and len(span) in (2, 3) else (None, None), None
    if isinstance(span, dict):  # doccano's relation projects write start_offset
        ends, stated = [span.get(key, span.get(f"{key}_offset")) for key in ("start", "end")], span.get("text")
    if not all(isinstance(end, int | float) and not isinstance(end, bool) and end % 1 == 0 for end in ends):
        raise ValueError(f"the span {quoted(span)} has no whole numbers for its start and end")
    start, end = map(int, ends)
    if start > end:
        raise ValueError(f"the span [{start}, {end}] is reversed")
    if start < 0 or end > len(text):
        raise ValueError(f"the span [{start}, {end}] is out of range for a text of {len(text):,} characters")
    # Label Studio writes a line break in a span's text as a backslash and an n.
    if stated is not None and stated not in (text[start:end], text[start:end].replace("\n", "\\n")):
        raise ValueError(
            f"the span [{start}, {end}] holds {quoted(text[start:end])}, and not its text {quoted(stated)}"
        )
    return start, end
