"""A folder of the ERASER benchmark (DeYoung and others, 2020), named by one of its `.jsonl` files."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from kerasplaus.data.task import PAIR, SINGLE
from kerasplaus.errors import KerasplausError, error_at, quoted
from kerasplaus.reading.columns import MAX_ROWS, Columns, Record
from kerasplaus.reading.formats.json_records import read_json
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import MAX_ROW, read_pieces

_KEYS = re.compile(r'"(annotation_id|evidences)"\s*:')


def is_annotation(line: str) -> bool:
    return len(set(_KEYS.findall(line))) == 2


def read_annotations(path: Path, pieces: Iterator[str], columns: Columns) -> Iterator[Record]:
    """Two documents are a pair. One is a single text if the query never changes, and else the query's premise."""
    records = list(islice(read_json(str(path), pieces, _any_header), MAX_ROWS + 1))
    annotations = [dict(zip(record.header, record.cells, strict=True)) for record in records]
    document = _documents(path.expanduser().parent)
    one_query = len({str(annotation.get("query")) for annotation in annotations}) == 1
    for number, (record, annotation) in enumerate(zip(records, annotations, strict=True)):
        try:
            parts = [_highlighted(annotation, docid, document(docid)) for docid in _docids(annotation)]
            if len(parts) == 1 and not one_query:
                parts.append((str(annotation["query"]), []))
        except KerasplausError as error:
            raise error_at(str(path), record.line, str(error)) from None
        except (LookupError, TypeError, AttributeError):
            raise error_at(str(path), record.line, "this is not an ERASER annotation. Mend or remove it.") from None
        fields = SINGLE if len(parts) == 1 else PAIR
        header = ("id", "label", *(column for field in fields for column in (field, f"{field}_spans")))
        if number == 0:
            columns.require(header, record.line)
        if fields != columns.fields or len(parts) != len(fields):
            advice = "Every annotation needs one document, or every one two."
            raise error_at(
                str(path), record.line, f"this annotation has {len(_docids(annotation))} documents. {advice}"
            )
        cells = [cell for text, spans in parts for cell in (text, spans if annotation["evidences"] else None)]
        yield Record(record.line, header, [annotation["annotation_id"], annotation.get("classification"), *cells])


def _any_header(header: Sequence[str], line: int) -> None:
    """`is_annotation` has seen the keys."""


def _docids(annotation: dict[str, Any]) -> list[str]:
    """e-SNLI's documents are named after their annotation, and the film reviews' share its name."""
    named = annotation.get("docids") or list(dict.fromkeys(each["docid"] for each in _evidences(annotation)))
    sides = [f"{annotation['annotation_id']}_{field}" for field in PAIR]
    if set(named) <= set(sides) and (named or not str(annotation["annotation_id"]).endswith(".txt")):
        return sides
    return named or [annotation["annotation_id"]]


def _evidences(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    return [evidence for group in annotation["evidences"] or [] for evidence in group]


def _highlighted(annotation: dict[str, Any], docid: str, document: str) -> tuple[str, object]:
    """The document on one line, and the union of its evidence as character spans."""
    text = " ".join(filter(None, (line.strip() for line in document.split("\n"))))
    tokens, spans = [token.span() for token in re.finditer("[^ ]+", text)], []
    for start, end in ((e["start_token"], e["end_token"]) for e in _evidences(annotation) if e["docid"] == docid):
        if not 0 <= start < end <= len(tokens):
            return text, ValueError(
                f"the evidence [{start}, {end}] is not within the {len(tokens):,} tokens of {docid}"
            )
        spans.append((tokens[start][0], tokens[end - 1][1]))
    return text, spans


def _documents(folder: Path) -> Callable[[str], str]:
    if (folder / "docs.jsonl").is_file():
        with open_stream(folder / "docs.jsonl") as stream:
            records = read_json(stream.name, read_pieces(stream), _any_header)
            rows = (dict(zip(record.header, record.cells, strict=True)) for record in records)
            stored: dict[Any, Any] = {row.get("docid"): row.get("document") for row in rows}
    elif (folder / "docs").is_dir():
        stored = {path.name: path for path in (folder / "docs").iterdir()}  # so a docid cannot name any other file
    else:
        raise KerasplausError(f"{folder}: no docs/ and no docs.jsonl. Keep an ERASER file in its own folder.")

    @lru_cache(maxsize=64)
    def document(docid: str) -> str:
        if docid not in stored:
            raise KerasplausError(f"the folder has no document {quoted(docid)}. Unpack all of it.")
        if not isinstance(stored[docid], Path):
            return stored[docid]
        with open_stream(stored[docid]) as stream:
            if stored[docid].stat().st_size > 4 * MAX_ROW:
                raise KerasplausError(f"the document {quoted(docid)} is over the limit of 4 MB. Shorten it.")
            return "".join(read_pieces(stream))

    return document
