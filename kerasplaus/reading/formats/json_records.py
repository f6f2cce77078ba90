"""Records from JSON: one object a line, an array of objects, or an object from ids to objects.

The whole file is never held in memory. A streaming library does not serve here: ijson 3.6 gives no line numbers, and
its C parser refuses the `NaN` that `json.dump` writes for a gap, an id of 2**63 or more, and a raw tab in a string.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

from kerasplaus.errors import KerasplausError, error_at
from kerasplaus.reading.columns import Require
from kerasplaus.reading.formats.text import MAX_ROW, ROW_TOO_LONG
from kerasplaus.reading.records import Line, Record, has_columns

# A bracket alone does not make JSON: a title above a table may read "[draft]".
JSON_START = re.compile(r'\s*(\{\s*(["\'}]|$)|\[\s*([\[\]{"]|$))')

_OBJECTS_TO_TRY = 20
_SPACE = re.compile(r"\s*")
_KEY_OF_OBJECT = re.compile(r'("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")\s*:\s*(?=\{)')
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string is harmless


def with_required(records: Iterator[Record], require: Require) -> Iterator[Record]:
    """A key that an object lacks is an empty cell, but one of the first objects must have all that are required."""
    first: list[Record] = []
    errors = []
    for record in records:
        first.append(record)
        try:
            require(record.header, record.line)
        except KerasplausError as error:
            if not record.left_out:
                errors.append(error)
            if len(errors) < _OBJECTS_TO_TRY:
                continue
        else:
            errors.clear()
        break
    if errors:
        raise errors[0]
    yield from chain(first, records)


def with_id(record: Record, key: object) -> Record:
    """A record that stood under `key` in an object. That is its id, unless it has one."""
    if has_columns(record.header, "id"):
        return record
    return Record(record.line, ("id", *record.header), [key, *record.cells])


def read_json(name: str, pieces: Iterator[str]) -> Iterator[Record]:
    """Every object that is a row, with the line at which it starts."""
    cursor = _Cursor(name, pieces)
    if cursor.is_at_object_of_objects():
        cursor.take("{")
        items = count(1)
        while not cursor.take("}"):
            key = cursor.key()
            yield with_id(cursor.record(next(items)), key)
            cursor.take(",")
    while cursor.peek():
        if cursor.take("["):
            items = count(1)
            while not cursor.take("]"):
                yield cursor.record(next(items))
                if not cursor.take(",") and cursor.peek() != "]":
                    raise error_at(name, cursor.line, "the JSON array lacks a comma or its end. Is the file cut short?")
        else:
            yield cursor.record()
            cursor.take(",")


class _Cursor:
    """A place in the text, with more than a whole row's worth of what follows always in memory."""

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self._name = name
        self._pieces = pieces
        self._text = ""
        self._at = 0
        self._ended = False
        self.line = 1
        self._last_line = 1  # where the row before ended

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._move(space.end() if space else self._at)
            if self._ended or len(self._text) - self._at > MAX_ROW:
                return self._text[self._at : self._at + 1]
            self._refill()

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def is_at_object_of_objects(self) -> bool:
        """A row may start with an object too, so the first value alone does not tell."""
        if self.peek() != "{" or not _KEY_OF_OBJECT.match(self._text[self._at + 1 :].lstrip()):
            return False
        try:
            whole, _ = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):  # it is longer than any row, or it has a fault, which will be named
            return True
        return all(isinstance(value, dict) for value in whole.values())

    def key(self) -> Any:
        self.peek()
        if not (found := _KEY_OF_OBJECT.match(self._text, self._at)):
            raise error_at(self._name, self.line, 'expected an id and its object, as in "7": {…}. Is the file cut?')
        self._move(found.end())
        return _DECODER.decode(found[1])

    def record(self, item: int | None = None) -> Record:
        """`item` is its number in an array or an object, which `json.dump` writes all on one line."""
        if self.peek() != "{":
            raise error_at(self._name, self.line, 'expected a JSON object, such as {"id": …, "label": …}.')
        line = Line(self.line, f"item {item}") if item and self.line == self._last_line else self.line
        try:
            row, end = _DECODER.raw_decode(self._text, self._at)
        except RecursionError:
            raise error_at(self._name, line, "the JSON is nested too deeply. Use flat objects.") from None
        except json.JSONDecodeError as error:
            stopped = len(self._text) if error.msg.startswith("Unterminated") else error.pos
            cause = f"invalid JSON ({error.msg.removesuffix(' at')}). Mend or remove the row."
            raise error_at(self._name, line, ROW_TOO_LONG if stopped - self._at > MAX_ROW else cause) from error
        except ValueError as error:
            raise error_at(self._name, line, "a number has too many digits. Put it in quotes.") from error
        if end - self._at > MAX_ROW:
            raise error_at(self._name, line, ROW_TOO_LONG)
        record = Record(line, tuple(row), list(row.values()))
        self._move(end)
        self._last_line = self.line
        return record

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _refill(self) -> None:
        parts = [self._text[self._at :]]
        size = 0
        for piece in self._pieces:
            parts.append(piece)
            size += len(piece)
            if size > MAX_ROW:
                break
        else:
            self._ended = True
        self._text, self._at = "".join(parts), 0
