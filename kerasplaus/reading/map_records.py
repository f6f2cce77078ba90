"""Records that give examples their tokens and weights, from a file or a list, and which example each belongs to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from kerasplaus.errors import KerasplausError, error_at, listed, quoted
from kerasplaus.reading.columns import Columns
from kerasplaus.reading.corpus import MAX_ROWS, Corpus
from kerasplaus.reading.formats.json_records import JSON_START, read_json
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import read_pieces

MapSource = str | Path | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Entry:
    """One example's map, as it was given. It is checked only if that example is needed."""

    place: str
    id: str | None
    values: dict[str, Any]


def read_entries(source: MapSource, corpus: Corpus) -> Sequence[Entry | None]:
    """Each example's record, or None.

    Records are matched by `id` if they and the examples all have unique ones. Otherwise they are matched by order,
    and there must be one for each of the data's rows or one for each usable example.
    """
    keys = _MapKeys(name_of(source), corpus.task.fields)
    found = _from_file(source, keys) if isinstance(source, str | Path) else _from_list(source, keys)
    entries = list(islice(found, MAX_ROWS + 1))
    if not entries:
        raise KerasplausError(f"{keys.name}: there is no record. {keys.advice}")
    if len(entries) > MAX_ROWS:
        raise KerasplausError(f"{keys.name}: over the limit of {MAX_ROWS:,} records. Keep those that are to be scored.")
    return _match(keys.name, entries, corpus)


def name_of(source: MapSource) -> str:
    return str(source) if isinstance(source, str | Path) else "the maps"


class _MapKeys(Columns):
    """Makes the JSON reader ask for a map's keys, in place of an example's."""

    def __init__(self, name: str, fields: Sequence[str]) -> None:
        self.name, self.keys = name, [f"{field}_{what}" for field in fields for what in ("tokens", "weights")]
        self.advice = f"Give one JSON object a row, with {', '.join(self.keys)} and, if the data has ids, id."

    def require(self, header: Sequence[str], line: int) -> None:
        if missing := [key for key in self.keys if key not in map(_key, header)]:
            raise error_at(self.name, line, f"the record has no {listed(missing)}. {self.advice}")

    def entry(self, place: str, items: Iterable[tuple[str, Any]]) -> Entry:
        values = {_key(key): value for key, value in items}
        return Entry(place, _id(values.get("id", values.get("pairid"))), {key: values.get(key) for key in self.keys})


def _from_file(path: str | Path, keys: _MapKeys) -> Iterator[Entry]:
    with open_stream(path) as stream:
        if stream.kind != "text":
            raise KerasplausError(f"{stream.name}: this is {stream.kind}, not JSON lines. {keys.advice}")
        for record in read_json(stream.name, _json_pieces(read_pieces(stream), keys), keys):
            yield keys.entry(f"{stream.name}, line {record.line}", zip(record.header, record.cells, strict=True))


def _json_pieces(pieces: Iterator[str], keys: _MapKeys) -> Iterator[str]:
    for line, piece in enumerate(pieces, 1):
        if piece.strip() and not JSON_START.match(piece):
            raise error_at(keys.name, line, f"this is not JSON lines. {keys.advice}")
        yield piece
        if piece.strip():
            break
    yield from pieces


def _from_list(records: Iterable[Mapping[str, Any]], keys: _MapKeys) -> Iterator[Entry]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise KerasplausError(f"The maps, record {number}: this is not a dictionary with {', '.join(keys.keys)}.")
        yield keys.entry(f"The maps, record {number}", record.items())


def _key(key: str) -> str:
    return re.sub(r"[\s_-]+", "_", str(key).strip().lower())


def _id(value: object) -> str | None:
    """7, 7.0 and "7" are one id: exports disagree about the type."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value).strip() or None


def _match(name: str, entries: list[Entry], corpus: Corpus) -> Sequence[Entry | None]:
    ids, by_id = [_id(pair.id) for pair in corpus.pairs], {entry.id: entry for entry in entries}
    pairs_have_ids = None not in ids and len(set(ids)) == len(ids)
    if pairs_have_ids and None not in by_id and len(by_id) == len(entries):
        return [by_id.get(each) for each in ids]
    if len(entries) == corpus.rows:
        return [entries[row] for row in corpus.row_numbers]
    if len(entries) == len(ids):
        return entries
    why = "the data's ids are missing or repeated"
    if pairs_have_ids:
        entry = next(entry for entry in entries if entry.id is None or by_id[entry.id] is not entry)
        why = f"{entry.place} has " + ("no id" if entry.id is None else f"the repeated id {quoted(entry.id)}")
    raise KerasplausError(
        f"{name}: {len(entries):,} records for {corpus.rows:,} rows of data. They are matched by order, because {why}. "
        "Give one record a row, or a unique id to every row and record."
    )
