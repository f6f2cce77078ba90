"""From the name of some data to its records: which reader a source needs."""

from collections.abc import Iterator
from importlib.resources import as_file, files
from itertools import chain
from pathlib import Path

from kerasplaus.errors import KerasplausError, quoted
from kerasplaus.reading.columns import Columns, Record
from kerasplaus.reading.corpora.esnli import esnli_files
from kerasplaus.reading.formats.delimited import read_delimited
from kerasplaus.reading.formats.json_records import JSON_START, read_json
from kerasplaus.reading.formats.parquet import read_parquet
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import numbered_lines, read_pieces
from kerasplaus.reading.formats.workbooks import read_workbook

_ESNLI_SPLITS = {"esnli": "test", "esnli:train": "train", "esnli:dev": "dev", "esnli:test": "test"}


def source_name(source: str | Path) -> str:
    """What messages call a source. Only a string can be a special name: a `Path` is always a file."""
    if isinstance(source, str) and source in _ESNLI_SPLITS:
        return f"esnli:{_ESNLI_SPLITS[source]}"
    return "standard input" if source == "-" else str(source)


def read_records(source: str | Path, columns: Columns) -> Iterator[Record]:
    if source == "sample":
        with as_file(files("kerasplaus.reading.corpora") / "sample.csv") as path:
            yield from _read_file(path, columns)
    elif isinstance(source, str) and source in _ESNLI_SPLITS:
        for path in esnli_files(_ESNLI_SPLITS[source]):
            yield from _read_file(path, columns)
    elif isinstance(source, str) and source.startswith("esnli:") and not Path(source).exists():
        raise KerasplausError(f"Unknown split {quoted(source)}. Use esnli:train, esnli:dev or esnli:test.")
    else:
        yield from _read_file(source, columns)


def _read_file(source: str | Path, columns: Columns) -> Iterator[Record]:
    with open_stream(source) as stream:
        if stream.kind == "parquet":
            yield from read_parquet(stream, columns)
        elif stream.kind == "xlsx":
            yield from read_workbook(stream, columns)
        else:
            pieces = read_pieces(stream)
            blank_lines, first = _first_text(pieces)
            pieces = chain(("\n" for _ in range(blank_lines)), [first], pieces)
            if JSON_START.match(first):
                yield from read_json(stream.name, pieces, columns)
            else:
                yield from read_delimited(stream.name, numbered_lines(stream.name, pieces), columns)


def _first_text(pieces: Iterator[str]) -> tuple[int, str]:
    """How many blank lines come first, and what follows them."""
    for count, piece in enumerate(pieces):
        if piece.strip() or not piece.endswith("\n"):
            return count, piece
    return 0, ""
