"""Records from a pandas DataFrame, a Hugging Face Dataset or dictionaries. Neither library is imported."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.columns import Columns
from kerasplaus.reading.formats.json_records import with_id
from kerasplaus.reading.records import Record


def is_table(data: Any) -> bool:
    if isinstance(data, Sequence) and len(data) > 0 and isinstance(data[0], Mapping):
        return True
    return isinstance(data, Mapping) or hasattr(data, "itertuples") or hasattr(data, "column_names")


def read_table(table: Any, columns: Columns) -> Iterator[Record]:
    """A record's `line` is its row's number, from 1."""
    if isinstance(table, Mapping):
        if not all(isinstance(row, Mapping) for row in table.values()):
            raise KerasplausError(
                f"This holds several splits: {', '.join(map(str, islice(table, 8)))}. Pass one of them, or if these "
                "are columns, make a DataFrame of them."
            )
        yield from map(with_id, read_table(list(table.values()), columns), table)
        return
    if hasattr(table, "itertuples"):
        header, plain = tuple(map(str, table.columns)), table.astype(object).where(table.notna(), None)
        rows = ((header, cells) for cells in plain.itertuples(index=False, name=None))
    else:
        rows = (_header_and_cells(row) for row in table)
    for number, (header, cells) in enumerate(rows, 1):
        if number == 1:
            label, features = (
                columns.layout(header, number).label,
                getattr(table, "column_names", None) and table.features,
            )
            if features and label is not None:
                columns.label_order = getattr(features[header[label]], "names", None)
        yield Record(number, header, list(map(_plain, cells)))


def _plain(cell: Any) -> Any:
    """Python's own lists and numbers. pandas reads Parquet's lists of lists as arrays of arrays."""
    if isinstance(cell, str):
        return cell
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | tuple):
        return [item if type(item) in (str, int) else _plain(item) for item in cell]
    return {key: _plain(value) for key, value in cell.items()} if isinstance(cell, dict) else cell


def _header_and_cells(row: object) -> tuple[tuple[str, ...], Any]:
    if not isinstance(row, Mapping):
        raise KerasplausError(f"A {type(row).__name__} stands among the dictionaries. Give every example in one form.")
    return tuple(map(str, row)), row.values()
