"""Records from JSON: one object a line, or an array of objects, read without holding the whole file."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from kerasplaus.errors import KerasplausError, error_at
from kerasplaus.reading.columns import Record, Require
from kerasplaus.reading.formats.text import MAX_ROW, ROW_TOO_LONG

# A bracket alone does not make JSON: a title above a table may read "[draft]".
JSON_START = re.compile(r'\s*(\{\s*(["\'}]|$)|\[\s*([\[\]{"]|$))')

_OBJECTS_TO_TRY = 20
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string is harmless


def read_json(name: str, pieces: Iterator[str], require: Require) -> Iterator[Record]:
    """A key that an object lacks is an empty cell, but one of the first objects must have all that are required."""
    records = _records(name, pieces)
    first: list[Record] = []
    errors = []
    for record in islice(records, _OBJECTS_TO_TRY):
        first.append(record)
        try:
            require(record.header, record.line)
            break
        except KerasplausError as error:
            errors.append(error)
    if first and len(errors) == len(first):
        raise errors[0]
    yield from chain(first, records)


def _records(name: str, pieces: Iterator[str]) -> Iterator[Record]:
    cursor = _Cursor(name, pieces)
    while cursor.peek():
        if cursor.take("["):
            while not cursor.take("]"):
                yield cursor.record()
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

    def record(self) -> Record:
        if self.peek() != "{":
            raise error_at(self._name, self.line, 'expected a JSON object, such as {"id": …, "label": …}.')
        try:
            row, end = _DECODER.raw_decode(self._text, self._at)
        except RecursionError:
            raise error_at(self._name, self.line, "the JSON is nested too deeply. Use flat objects.") from None
        except json.JSONDecodeError as error:
            stopped = len(self._text) if error.msg.startswith("Unterminated") else error.pos
            cause = f"invalid JSON ({error.msg.removesuffix(' at')}). Mend or remove the row."
            raise error_at(self._name, self.line, ROW_TOO_LONG if stopped - self._at > MAX_ROW else cause) from error
        except ValueError as error:
            raise error_at(self._name, self.line, "a number has too many digits. Put it in quotes.") from error
        if end - self._at > MAX_ROW:
            raise error_at(self._name, self.line, ROW_TOO_LONG)
        record = Record(self.line, tuple(row), list(row.values()))
        self._move(end)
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
