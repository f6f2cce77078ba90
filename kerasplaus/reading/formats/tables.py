"""Records from a pandas DataFrame, a Hugging Face Dataset or a list of dictionaries. Neither library is imported."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.columns import Columns, Record


def is_table(data: Any) -> bool:
    if isinstance(data, Sequence) and len(data) > 0 and isinstance(data[0], Mapping):
        return True
    return hasattr(data, "itertuples") or hasattr(data, "column_names")


def read_table(table: Any, columns: Columns) -> Iterator[Record]:
    """A record's `line` is its row's number, from 1."""
    if isinstance(table, Mapping):
        raise KerasplausError(f"This holds several splits: {', '.join(map(str, table))}. Pass one of them.")
    if hasattr(table, "itertuples"):
        header, plain = tuple(map(str, table.columns)), table.astype(object).where(table.notna(), None)
        rows = ((header, cells) for cells in plain.itertuples(index=False, name=None))
    else:
        rows = (_header_and_cells(row) for row in table)
    for number, (header, cells) in enumerate(rows, 1):
        if number == 1:
            columns.require(header, number)
            label, features = (
                columns.layout(header, number).label,
                getattr(table, "column_names", None) and table.features,
            )
            if features and label is not None:
                columns.label_order = getattr(features[header[label]], "names", None)
        yield Record(number, header, [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells])


def _header_and_cells(row: object) -> tuple[tuple[str, ...], Any]:
    if not isinstance(row, Mapping):
        raise KerasplausError(f"A {type(row).__name__} stands among the dictionaries. Give every example in one form.")
    return tuple(map(str, row)), row.values()
