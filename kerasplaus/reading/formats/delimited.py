"""Records from text with commas, semicolons, tabs or bars between the cells."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from kerasplaus.errors import error_at
from kerasplaus.reading.columns import MAX_TITLE_ROWS, Columns, Record, is_blank
from kerasplaus.reading.formats.json_records import JSON_START
from kerasplaus.reading.formats.text import MAX_ROW, ROW_TOO_LONG

DELIMITERS = ",\t;|"

Lines = Iterator[tuple[int, str]]


def read_delimited(name: str, lines: Lines, columns: Columns) -> Iterator[Record]:
    """The header is the first line that names the text or both sentences. It shows which delimiter is used."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW))
    header, delimiter, header_text = _find_header(name, lines, columns)
    if not header:
        return
    # SNLI, MultiNLI, GLUE and SICK never quote a cell, so their quotation marks belong to the sentences.
    published = '"' not in header_text and not {"sentence1", "sentence_A"}.isdisjoint(header)
    # GLUE puts the gold label last, after as many annotators' labels as the row has.
    ragged = len(header) > 2 and header[-1] == "gold_label" and header[-2].startswith("label")

    if delimiter == "\t":
        rows = _tabbed_rows(lines, len(header), published)
    else:  # spans count a text's leading spaces, unless the header shows that a space follows each delimiter
        rows = _quoted_rows(
            name, lines, delimiter, trim=not columns.has_spans(header) or f"{delimiter} " in header_text
        )
    for number, cells in rows:
        if is_blank(cells) or tuple(cells) == header:  # files joined with `cat` repeat their header
            continue
        if ragged and len(cells) > len(header):
            cells = cells[: len(header) - 1] + cells[-1:]
        yield Record(number, header, cells)


def _find_header(name: str, lines: Lines, columns: Columns) -> tuple[tuple[str, ...], str, str]:
    nearest: tuple[tuple[float, bool], int, list[str]] | None = None
    for number, text in islice(((number, text) for number, text in lines if text.strip()), MAX_TITLE_ROWS + 1):
        if JSON_START.match(text):
            raise error_at(name, number, "JSON starts here, under other text. Remove the lines above it.")
        for delimiter in sorted(DELIMITERS, key=text.count, reverse=True):
            cells = next(csv.reader([text.rstrip("\n")], delimiter=delimiter, skipinitialspace=True))
            likeness = (columns.texts_named(cells), len(cells) > 1)
            if likeness[0] == 1:
                columns.require(cells, number)
                return tuple(cells), delimiter, text
            if nearest is None or likeness > nearest[0]:
                nearest = (likeness, number, cells)
    if nearest is not None:
        columns.require(nearest[2], nearest[1])
    return (), "", ""


def _quoted_rows(name: str, lines: Lines, delimiter: str, *, trim: bool) -> Iterator[tuple[int, list[str]]]:
    """Standard CSV, in which a quoted cell may run over several lines."""
    start = size = 0

    def texts() -> Iterator[str]:
        nonlocal start, size
        for number, text in lines:
            start, size = start or number, size + len(text)
            if size > MAX_ROW + 1:
                raise error_at(name, start, ROW_TOO_LONG)
            yield text

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=trim, strict=True):
            yield start, cells
            start = size = 0
    except csv.Error as error:
        raise error_at(
            name, start, 'a quoted cell does not close where it should. Quote the whole cell, and write " in it as "".'
        ) from error


def _tabbed_rows(lines: Lines, width: int, published: bool) -> Iterator[tuple[int, list[str]]]:
    """Spreadsheets quote tab-separated cells and corpora do not, so each row with a quote is tried both ways."""
    put_back: list[tuple[int, str]] = []  # the next line is last

    def upcoming() -> Lines:
        while line := put_back.pop() if put_back else next(lines, None):
            yield line

    for number, text in upcoming():
        cells = text.rstrip("\n").split("\t")
        if '"' in text and not (published and len(cells) >= width and '""' not in text):
            unquoted, borrowed = _try_quoted(text, upcoming(), width)
            if unquoted is None:
                put_back.extend(reversed(borrowed))
            else:
                cells = unquoted
        yield number, cells


def _try_quoted(first: str, following: Lines, width: int) -> tuple[list[str] | None, list[tuple[int, str]]]:
    """The row's cells if it is well quoted, and the further lines that were read to find out."""
    borrowed: list[tuple[int, str]] = []
    complete = first.count("\t") >= width - 1

    def continuation() -> Iterator[str]:
        size = len(first)
        for line in following:
            borrowed.append(line)
            size += len(line[1])
            # A stray quote must not swallow the next row.
            if size > MAX_ROW or (complete and line[1].count("\t") >= width - 1):
                return
            yield line[1]

    try:
        cells = next(csv.reader(chain([first], continuation()), delimiter="\t", strict=True))
    except csv.Error:
        return None, borrowed
    return (None if len(cells) < width and (complete or borrowed) else cells), borrowed
