"""`kerasplaus predict`: a stream of rows in, one record a row out."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kerasplaus.reading.rows import Row, read_rows
from kerasplaus.workflows.load import load

log = logging.getLogger(__name__)

_CHUNK_ROWS, _CHUNK_CHARACTERS = 4096, 2**21


def predict(
    data: str | Path,
    *,
    model: str | Path = "plausible",
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
) -> Iterator[dict[str, Any]]:
    """One record for every row, in order and in constant memory. An unusable row has an `error` and no label."""
    rows = iter(read_rows(data, columns=columns, label_order=label_order, with_annotations=False))
    first = list(islice(rows, 1))  # a bad file should fail before TensorFlow takes its seconds to load
    predictor, unusable = load(model), 0
    for chunk in _chunks(chain(first, rows)):
        explanations = iter(predictor.explain([row.pair for row in chunk if not row.problem]))
        for row in chunk:
            if row.problem:
                unusable += 1
                yield {"id": row.pair.id, "label": None, "error": f"line {row.line}: {row.problem}"}
            else:
                yield {"id": row.pair.id, **next(explanations).to_dict()}
    if unusable:
        log.warning(f'Rows that could not be used: {unusable:,}. Their lines have an "error" key.')


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    characters = 0
    for row in rows:
        chunk.append(row)
        characters += len(row.pair.premise) + len(row.pair.hypothesis)
        if len(chunk) == _CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    yield chunk
