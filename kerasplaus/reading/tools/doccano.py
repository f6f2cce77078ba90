"""doccano's JSONL. Its export is a zip with a file for each member of the project, and each file has every text."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from kerasplaus.reading.columns import Columns, within_row_limit
from kerasplaus.reading.lists import parse_cell
from kerasplaus.reading.offsets import UTF_16
from kerasplaus.reading.records import Record, has_columns
from kerasplaus.reading.tools.annotations import Annotation, gather

_ANSWERS = ("entities", "cats", "label")


def recognises(header: Sequence[str]) -> bool:
    return _has_entities(header) or has_columns(header, "id", "text", "label", "Comments")


def is_export(record: Record) -> bool:
    """A project with classes alone, or spans alone, has the columns of anyone's table, but its comments are a list."""
    return _has_entities(record.header) or (
        recognises(record.header) and isinstance(parse_cell(record.get("Comments")), list)
    )


def convert(name: str, records: Iterator[Record], columns: Columns) -> Iterator[Record]:
    """The rows that share an id and a text are its annotators."""
    first = next(records)
    records = chain([first], records)
    if not is_export(first):
        return records
    if not columns.texts_only:
        records = _without_idle_members(list(within_row_limit(name, records)))
    return gather(name, records, columns, "doccano", _annotations, UTF_16)  # its offsets are JavaScript's


def _has_entities(header: Sequence[str]) -> bool:
    return has_columns(header, "entities", "cats") or has_columns(header, "entities", "relations")


def _without_idle_members(records: list[Record]) -> Iterator[Record]:
    """A member who gave a text no class and no span never opened it. A text that is empty for all is kept once."""
    kept = {_task(record) for record in records if _is_answered(record)}
    for record in records:
        if _is_answered(record) or _task(record) not in kept:
            kept.add(_task(record))
            yield record


def _task(record: Record) -> str:
    """Rows without an id are never joined."""
    known_by = record.get("id")
    return repr((f"line {record.line}" if known_by is None else known_by, record.get("text")))


def _is_answered(record: Record) -> bool:
    return any(parse_cell(record.get(column)) not in (None, []) for column in _ANSWERS)


def _annotations(record: Record) -> Iterator[Annotation]:
    spans = record.names("entities") or (record.names("label") if _holds_spans(record.get("label")) else [])
    yield Annotation(record.line, _task(record), record.as_dict(), spans, record.names("cats"), could_mark=False)


def _holds_spans(cell: Any) -> bool:
    value = parse_cell(cell)
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], list)
