"""From the name of some data to its records: which reader a source needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import as_file, files
from itertools import chain, islice
from pathlib import Path
from types import ModuleType
from typing import Any

from kerasplaus.errors import KerasplausError, choices, printable, quoted
from kerasplaus.reading.columns import Columns
from kerasplaus.reading.corpora import eraser, esnli, hatexplain, yelp_hat
from kerasplaus.reading.corpora.downloads import fetch_all
from kerasplaus.reading.formats.delimited import read_delimited
from kerasplaus.reading.formats.json_records import JSON_START, read_json, with_required
from kerasplaus.reading.formats.parquet import read_parquet
from kerasplaus.reading.formats.streams import Stream, open_streams, several_files
from kerasplaus.reading.formats.tables import read_table
from kerasplaus.reading.formats.text import numbered_lines, read_pieces
from kerasplaus.reading.formats.workbooks import read_workbook
from kerasplaus.reading.records import Line, Record
from kerasplaus.reading.tools import argilla, doccano, label_studio, prodigy

Source = str | Path | Iterable[Any]  # a name, a file, a table or a list of examples

# The files of each split. A bare name means the test split.
CORPORA = {"esnli": esnli.SPLITS, "yelp-hat": yelp_hat.SPLITS}
SAMPLES = {"sample": "sample.csv", "sample:reviews": "reviews.csv"}  # model-labelled

# Each has `recognises(header)`, and `convert(name, records, columns)`, which turns its records into ours.
CONVERTERS = (yelp_hat, hatexplain, label_studio, prodigy, argilla, doccano)


def source_name(source: Source) -> str:
    """What messages call a source. Only a string can be a special name: a `Path` is always a file."""
    if not isinstance(source, str | Path):
        return "the data"
    return f"{source}:test" if source in CORPORA else "standard input" if source == "-" else str(source)


def short_name(source: str | Path) -> str:
    """What results call a source. It is never a path, and a user's file never passes for a built-in sample."""
    name = Path(source_name(source)).name
    return f"./{name}" if name in SAMPLES and source != name else name


def read_records(source: Source, columns: Columns, sample: int, encoding: str | None) -> Iterator[Record]:
    """`sample` is how many bytes of a text file decide its encoding."""
    records = (
        _read_source(source, columns, sample, encoding)
        if isinstance(source, str | Path)
        else read_table(source, columns)
    )
    first = list(islice(records, 1))
    records = chain(first, records)
    if first and (converter := _converter(first[0].header)):
        records = converter.convert(source_name(source), records, columns)
    return with_required(records, columns.require)


def _converter(header: Sequence[str]) -> ModuleType | None:
    return next((converter for converter in CONVERTERS if converter.recognises(header)), None)


def _is_converted(header: Sequence[str]) -> bool:
    return _converter(header) is not None


def _read_source(source: str | Path, columns: Columns, sample: int, encoding: str | None) -> Iterator[Record]:
    corpus, _, split = source_name(source).partition(":") if isinstance(source, str) else ("", "", "")
    if source in SAMPLES:
        with as_file(files("kerasplaus.reading.corpora") / SAMPLES[str(source)]) as path:
            yield from _read_file(path, columns, sample, encoding)
    elif split in CORPORA.get(corpus, {}):
        for path in fetch_all(CORPORA[corpus][split]):
            yield from _read_file(path, columns, sample, encoding)
    elif corpus in CORPORA and not Path(source).exists():
        known = choices([f"{corpus}:{each}" for each in CORPORA[corpus]])
        raise KerasplausError(f"Unknown split {quoted(source)}. Use {known}.")
    else:
        yield from _read_file(source, columns, sample, encoding)


def _read_file(source: str | Path, columns: Columns, sample: int, encoding: str | None) -> Iterator[Record]:
    with open_streams(source) as streams:
        for number, stream in enumerate(streams):
            if not stream.members:
                yield from _read_stream(source, stream, columns, sample, encoding)
                continue
            # Only doccano's export is a zip of several files: one for each annotator.
            member = printable(stream.members[number])
            if not member.lower().endswith(".jsonl"):
                raise several_files(stream)
            named = replace(stream, name=f"{stream.name} ({member})")
            for record in read_json(named.name, read_pieces(named, encoding, sample=sample)):
                if not doccano.is_export(record):
                    raise several_files(stream)
                yield record._replace(line=Line(record.line, member))


def _read_stream(
    source: str | Path, stream: Stream, columns: Columns, sample: int, encoding: str | None
) -> Iterator[Record]:
    if stream.kind == "parquet":
        return read_parquet(stream, columns, _is_converted)
    if stream.kind == "xlsx":
        return read_workbook(stream, columns)
    pieces = read_pieces(stream, encoding, sample=sample, keep_crlf=True)
    blank_lines, first = _first_text(pieces)
    pieces = chain(("\n" for _ in range(blank_lines)), [first], pieces)
    if not JSON_START.match(first):
        return read_delimited(stream.name, numbered_lines(stream.name, pieces), columns, _is_converted)
    if eraser.is_annotation(first):
        return eraser.read_annotations(Path(source), pieces, encoding)
    return read_json(stream.name, pieces)


def _first_text(pieces: Iterator[str]) -> tuple[int, str]:
    """How many blank lines come first, and what follows them."""
    for count, piece in enumerate(pieces):
        if piece.strip() or not piece.endswith("\n"):
            return count, piece
    return 0, ""
