"""Maps made elsewhere: read them, match them to the pairs, and carry them over to our tokens."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import SIDES, TokenizedPairs
from kerasplaus.errors import KerasplausError, error_at, listed, quoted
from kerasplaus.maps.alignment import align_weights, check_merge
from kerasplaus.reading.columns import Columns
from kerasplaus.reading.corpus import MAX_ROWS
from kerasplaus.reading.formats.json_records import JSON_START, read_json
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import read_pieces

KEYS = tuple(f"{side}_{what}" for side in SIDES for what in ("tokens", "weights"))

MapSource = str | Path | Iterable[Mapping[str, Any]]

_WANTED = f"Give one JSON object a pair, with {', '.join(KEYS)} and, if the data has ids, id."


@dataclass(frozen=True, slots=True)
class _Entry:
    """One pair's map, as it was given. It is checked only if that pair is needed."""

    place: str
    id: str | None
    fields: dict[str, Any]


def read_map(
    source: MapSource,
    pairs: Sequence[Pair],
    tokens: TokenizedPairs,
    *,
    needed: Array,
    row_numbers: Sequence[int],
    rows: int,
    merge: str = "max",
) -> Array:
    """The flat map, not rescaled, that a JSON lines file or a list of records gives to `pairs`.

    A record has `premise_tokens`, `premise_weights`, `hypothesis_tokens` and `hypothesis_weights`, from any tokeniser
    that `align_weights` knows. Records are matched by `id` if they and the pairs all have unique ones. Otherwise they
    are matched by order, and there must be one for each of the data's `rows` (pair i is row `row_numbers[i]`, from 0)
    or one for each pair. A pair where `needed` is false gets zeros, and its record may be missing or empty.

    >>> pairs = [Pair("Dogs swim.", "Wet")]
    >>> record = dict(zip(KEYS, [["Dogs", "swim."], [1, 2], ["ĠW", "et"], [3, 4]]))
    >>> read_map([record], pairs, TokenizedPairs.of(pairs), needed=np.array([True]), row_numbers=[0], rows=1)
    array([1., 2., 2., 4.])
    """
    check_merge(merge)
    name = str(source) if isinstance(source, str | Path) else "the maps"
    entries = list(islice(_from_file(source) if isinstance(source, str | Path) else _from_list(source), MAX_ROWS + 1))
    if not entries:
        raise KerasplausError(f"{name}: there is no record. {_WANTED}")
    if len(entries) > MAX_ROWS:
        raise KerasplausError(f"{name}: over the limit of {MAX_ROWS:,} records. Keep those of the pairs to score.")
    matched = _match(name, entries, pairs, row_numbers, rows)

    weights = np.zeros(tokens.sentences.size)
    for number in np.flatnonzero(needed).tolist():
        pair, entry = pairs[number], matched[number]
        which = f"pair {row_numbers[number] + 1}" + ("" if pair.id is None else f" (id {quoted(pair.id)})")
        if entry is None:
            raise KerasplausError(f"{name}: no record for {which}. Add one, or leave out the ids to match by order.")
        for sentence, side in enumerate(SIDES, 2 * number):
            try:
                aligned = _aligned(getattr(pair, side), entry.fields, side, merge)
            except KerasplausError as error:
                raise KerasplausError(f"{entry.place}, {side} of {which}: {error}") from None
            start = tokens.sentences.starts[sentence]
            weights[start : start + len(aligned)] = aligned
    return weights


class _MapKeys(Columns):
    """Makes the JSON reader ask for a map's keys, in place of a pair's."""

    def require(self, header: Sequence[str], line: int) -> None:
        if missing := [key for key in KEYS if key not in map(_key, header)]:
            raise error_at(self._name, line, f"the record has no {listed(missing)}. {_WANTED}")


def _from_file(path: str | Path) -> Iterator[_Entry]:
    with open_stream(path) as stream:
        if stream.kind != "text":
            raise KerasplausError(f"{stream.name}: this is {stream.kind}, not JSON lines. {_WANTED}")
        for record in read_json(stream.name, _json_pieces(stream.name, read_pieces(stream)), _MapKeys(stream.name)):
            yield _entry(f"{stream.name}, line {record.line}", zip(record.header, record.cells, strict=True))


def _json_pieces(name: str, pieces: Iterator[str]) -> Iterator[str]:
    for line, piece in enumerate(pieces, 1):
        if piece.strip() and not JSON_START.match(piece):
            raise error_at(name, line, f"this is not JSON lines. {_WANTED}")
        yield piece
        if piece.strip():
            break
    yield from pieces


def _from_list(records: Iterable[Mapping[str, Any]]) -> Iterator[_Entry]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise KerasplausError(f"The maps, record {number}: this is not a dictionary with {', '.join(KEYS)}.")
        yield _entry(f"The maps, record {number}", record.items())


def _entry(place: str, items: Iterable[tuple[str, Any]]) -> _Entry:
    fields = {_key(key): value for key, value in items}
    return _Entry(place, _id(fields.get("id", fields.get("pairid"))), {key: fields.get(key) for key in KEYS})


def _key(key: str) -> str:
    return re.sub(r"[\s_-]+", "_", str(key).strip().lower())


def _id(value: object) -> str | None:
    """7, 7.0 and "7" are one id: exports disagree about the type."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value).strip() or None


def _match(
    name: str, entries: list[_Entry], pairs: Sequence[Pair], row_numbers: Sequence[int], rows: int
) -> Sequence[_Entry | None]:
    """Each pair's entry."""
    ids, by_id = [_id(pair.id) for pair in pairs], {entry.id: entry for entry in entries}
    pairs_have_ids = None not in ids and len(set(ids)) == len(ids)
    if pairs_have_ids and None not in by_id and len(by_id) == len(entries):
        return [by_id.get(each) for each in ids]
    if len(entries) == rows:
        return [entries[row] for row in row_numbers]
    if len(entries) == len(pairs):
        return entries
    why = "the data's ids are missing or repeated"
    if pairs_have_ids:
        entry = next(entry for entry in entries if entry.id is None or by_id[entry.id] is not entry)
        why = f"{entry.place} has " + ("no id" if entry.id is None else f"the repeated id {quoted(entry.id)}")
    raise KerasplausError(
        f"{name}: {len(entries):,} records for {rows:,} rows of data. They are matched by order, because {why}. "
        "Give one record a row, or a unique id to every row and record."
    )


def _aligned(sentence: str, fields: dict[str, Any], side: str, merge: str) -> Array:
    pieces, weights = (_as_list(fields, f"{side}_{what}") for what in ("tokens", "weights"))
    for piece in pieces:
        if not isinstance(piece, str):
            raise KerasplausError(f"the token {quoted(piece)} is not a string. Give the tokens' text, not their ids.")
    aligned = align_weights(sentence, pieces, [_number(weight) for weight in weights], merge=merge)
    if not np.isfinite(aligned).all():
        raise KerasplausError("the weights are too large to add up. Scale them down.")
    return aligned


def _as_list(fields: dict[str, Any], key: str) -> Sequence[Any]:
    value = fields[key].tolist() if hasattr(fields[key], "tolist") else fields[key]  # an array or a tensor
    if not isinstance(value, list | tuple):
        raise KerasplausError(
            f"{key} is {'missing' if value is None else 'not a list'}. Give a list, one item a token."
        )
    return value


def _number(weight: Any) -> float:
    try:
        number = float(weight)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise KerasplausError(f"the weight {quoted(weight)} is not a finite number. Give one number a token.")
    return number
