"""A folder of the ERASER benchmark (DeYoung and others, 2020), named by one of its `.jsonl` files."""

import re
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from kerasplaus.data.task import PAIR, SINGLE
from kerasplaus.errors import KerasplausError, error_at, quoted
from kerasplaus.reading.columns import within_row_limit
from kerasplaus.reading.formats.json_records import read_json
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import MAX_ROW, read_pieces
from kerasplaus.reading.records import Record

_KEYS = re.compile(r'"(annotation_id|evidences)"\s*:')


def is_annotation(line: str) -> bool:
    return len(set(_KEYS.findall(line))) == 2


def read_annotations(path: Path, pieces: Iterator[str], encoding: str | None) -> Iterator[Record]:
    """Two documents are a pair. One is a single text if the query never changes, and else the query's premise."""
    records = list(within_row_limit(str(path), read_json(str(path), pieces)))
    annotations = [record.as_dict() for record in records]
    known, document = _documents(path.expanduser().parent, encoding)
    one_query = len({tuple(str(annotation.get("query")).split()) for annotation in annotations}) == 1
    fields: tuple[str, ...] = ()
    for record, annotation in zip(records, annotations, strict=True):
        try:
            name, docids = annotation["annotation_id"], _docids(annotation, known)
            parts = [_highlighted(annotation, docid, document(docid)) for docid in docids]
            if len(parts) == 1 and not one_query:
                parts.append((str(annotation["query"]), None))
        except KerasplausError as error:
            raise error_at(str(path), record.line, str(error)) from None
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            raise error_at(str(path), record.line, "this is not an ERASER annotation. Mend or remove it.") from None
        if parts:
            fields = fields or (SINGLE if len(parts) == 1 else PAIR)
            if len(parts) != len(fields):
                advice = "Every annotation needs one document, or every one two."
                raise error_at(str(path), record.line, f"this annotation has {len(docids)} documents. {advice}")
            header = ("id", "label", *(column for field in fields for column in (field, f"{field}_mask")))
            cells = [cell for text, mask in parts for cell in (text, mask if annotation["evidences"] else None)]
            yield Record(record.line, header, [name, annotation.get("classification"), *cells])
        else:
            yield Record(record.line, ("id",), [name], "no evidence and no docids")


def _docids(annotation: dict[str, Any], known: Container[str]) -> list[str]:
    """e-SNLI's documents are named after their annotation, and the film reviews' share its name."""
    named = annotation.get("docids") or list(dict.fromkeys(each["docid"] for each in _evidences(annotation)))
    sides = [f"{annotation['annotation_id']}_{field}" for field in PAIR]
    if set(named) <= set(sides) and (named or sides[0] in known):
        return sides
    return named or [docid for docid in [annotation["annotation_id"]] if docid in known]


def _evidences(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    return [evidence for group in annotation["evidences"] or [] for evidence in group]


def _highlighted(annotation: dict[str, Any], docid: str, document: str) -> tuple[object, object]:
    """The document's tokens, and the union of its evidence as a mask."""
    tokens = [token for line in document.split("\n") for token in line.strip().split(" ") if token]
    mask = [0] * len(tokens)
    for evidence in (each for each in _evidences(annotation) if each["docid"] == docid):
        start, end = int(evidence["start_token"]), int(evidence["end_token"])
        if not 0 <= start <= end <= len(tokens):  # the film reviews have some evidence of length zero
            return tokens, ValueError(
                f"the evidence [{start}, {end}] is not within the {len(tokens):,} tokens of {docid}"
            )
        mask[start:end] = [1] * (end - start)
    return tokens, mask


def _documents(folder: Path, encoding: str | None) -> tuple[Container[str], Callable[[str], str]]:
    """The names of the folder's documents, and the function that reads one."""
    if (folder / "docs.jsonl").is_file():
        with open_stream(folder / "docs.jsonl") as stream:
            rows = (record.as_dict() for record in read_json(stream.name, read_pieces(stream, encoding)))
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
            return "".join(read_pieces(stream, encoding))

    return stored, document
