"""Records from an .xlsx workbook, which is how people annotate pairs of their own."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from kerasplaus.errors import KerasplausError, error_at, listed, quoted
from kerasplaus.reading.columns import MAX_TITLE_ROWS, Columns
from kerasplaus.reading.formats.streams import MEGABYTE, Stream, check_expansion
from kerasplaus.reading.formats.text import MAX_ROW, ROW_TOO_LONG
from kerasplaus.reading.records import Record, is_blank

MAX_WORKBOOK = 256 * MEGABYTE
_LAST_ROW = 1_048_576  # of any sheet that Excel can make


def read_workbook(stream: Stream, columns: Columns) -> Iterator[Record]:
    """Read the one sheet that has a header and rows. Formulas give their saved values, and are never run."""
    try:
        import openpyxl
    except ImportError as error:
        raise KerasplausError(
            f'{stream.name}: a workbook needs the xlsx extra. In the project\'s folder, run: pip install ".[xlsx]"'
        ) from error

    _check_size(stream)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists, which we do not read
            workbook = openpyxl.load_workbook(stream.file, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            yield from _records(stream.name, workbook.worksheets, columns)
    except KerasplausError:
        raise
    except MemoryError as error:
        raise KerasplausError(f"{stream.name}: the workbook does not fit in memory. Save it as CSV.") from error
    except Exception as error:  # openpyxl has no exception of its own for a damaged file
        raise KerasplausError(f"{stream.name}: the workbook is damaged ({quoted(error)}). Save it again.") from error


def _check_size(stream: Stream) -> None:
    # The declared sizes can be trusted: zipfile never unpacks more than them.
    with zipfile.ZipFile(stream.file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        packed = sum(member.compress_size for member in archive.infolist())
    # Parsed XML can take 60 times the memory of its text, so less of it is let through unchecked.
    check_expansion(stream.name, packed=packed, unpacked=unpacked, free=2 * MEGABYTE)
    if unpacked > MAX_WORKBOOK:
        raise KerasplausError(
            f"{stream.name}: the workbook unpacks to over the limit of {MAX_WORKBOOK // MEGABYTE} MB. Save it as CSV."
        )


def _records(name: str, sheets: list[Any], columns: Columns) -> Iterator[Record]:
    tops = [(sheet, top) for sheet in sheets if (top := _likeliest_header(name, sheet, columns))]
    if not tops:
        return
    with_texts = [(sheet, top) for sheet, top in tops if columns.texts_named(top[1]) == 1]
    with_data = [(sheet, top) for sheet, top in with_texts if any(line > top[0] for line, _ in _rows(name, sheet))]
    if len(with_data) > 1:
        raise KerasplausError(
            f"{name}: each of the sheets {listed([sheet.title for sheet, _ in with_data])} holds data. "
            "Put the rows that you want on one sheet, or save each sheet as a file of its own."
        )
    sheet, (header_line, header) = (with_data or with_texts or tops)[0]
    columns.require(header, header_line)
    for other, (_, names) in tops:
        if sum(map(bool, names)) > 1 and columns.texts_named(names) < 1:  # a table, such as a legend, and not notes
            what = f"the rows of the sheet {quoted(other.title)}, which has no header like the data's"
            columns.left_out[what] = sum(1 for _ in _rows(name, other))
    for number, cells in _rows(name, sheet):
        if number > header_line:
            yield Record(number, header, cells[: len(header)])  # a cell beyond the header is a note in the margin


def _likeliest_header(name: str, sheet: Any, columns: Columns) -> tuple[int, tuple[str, ...]] | None:
    top = [
        (number, tuple("" if cell is None else str(cell) for cell in cells))
        for number, cells in islice(_rows(name, sheet), MAX_TITLE_ROWS + 1)
    ]
    return max(top, key=lambda row: (columns.texts_named(row[1]), sum(map(bool, row[1])) > 1), default=None)


def _rows(name: str, sheet: Any) -> Iterator[tuple[int, tuple[object, ...]]]:
    sheet.reset_dimensions()  # some programs record too small a range, which would hide rows
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _LAST_ROW:
            raise error_at(name, number, "the sheet has more rows than a workbook can hold. Save it as CSV.")
        if cells and not is_blank(cells):
            if sum(len(cell) for cell in cells if isinstance(cell, str)) > MAX_ROW:
                raise error_at(name, number, ROW_TOO_LONG)
            yield number, cells
