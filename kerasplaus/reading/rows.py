"""From a source's records to examples, one row at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from kerasplaus.data.examples import KINDS, Example, Flags, by_annotator, by_field
from kerasplaus.data.names import tidy_label
from kerasplaus.data.task import max_tokens_in_data
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import error_at
from kerasplaus.reading.cells import BadRowError, as_text, list_or_cell, read_text, tidy
from kerasplaus.reading.columns import Columns, Layout
from kerasplaus.reading.formats.text import START, SURROGATE, WHOLE
from kerasplaus.reading.labels import NO_MAJORITY, majority
from kerasplaus.reading.markings import look_for_stars, read_highlights
from kerasplaus.reading.records import Record, is_blank
from kerasplaus.reading.sources import Source, read_records, source_name


@dataclass(frozen=True, slots=True)
class Row:
    """One data row, which starts at `line`. Its example's label is still as the file spells it."""

    example: Example
    line: int
    problem: str | None = None  # why the example cannot be used
    unaligned: str | None = None  # why it lost its highlights
    has_label_column: bool = False
    is_tokenized: bool = False  # whether the file gave its texts as lists of tokens


def read_rows(
    source: Source,
    *,
    columns: Mapping[str, str] | Columns | None = None,
    encoding: str | None = None,
    with_annotations: bool = True,
) -> Iterator[Row]:
    """Every data row of `source`, in order. With annotations, a tool's rows about one text are joined.

    Without annotations, labels and highlights are not read at all, texts stay exactly as they are stored, memory
    stays constant, and a row that is too long or malformed has a `problem` where it would otherwise raise an error.
    """
    name = source_name(source)
    finder = columns if isinstance(columns, Columns) else Columns(name, columns)
    finder.texts_only = not with_annotations
    layouts: dict[tuple[str, ...], Layout] = {}

    def read(record: Record) -> Row:
        layout = layouts.get(record.header)
        if layout is None:
            if len(layouts) > 16:  # every JSON object may have other keys
                layouts.popitem()
            layout = layouts[record.header] = finder.layout(record.header, record.line)
        try:
            return _read_row(record, layout, finder, with_annotations)
        except BadRowError as error:
            problem, advice = error.args
            if with_annotations:
                raise error_at(name, record.line, f"{problem}. {advice}") from None
            return Row(KINDS[finder.fields](*[""] * len(finder.fields), id=_id(record, layout)), record.line, problem)

    for record in read_records(source, finder, WHOLE if with_annotations else START, encoding):
        row = read(record)
        yield _joined([row, *map(read, record.others)]) if record.others else row


def held_to(limit: int | None, rows: Iterable[Row]) -> Iterator[Row]:
    """The same rows. One that has a sentence of over `limit` tokens, which is a model's, gets that as its `problem`."""
    for row in rows:
        excess = limit and _excess(row.example.fields, row.example.texts, limit)
        yield replace(row, problem=excess) if excess else row


def _read_row(record: Record, layout: Layout, columns: Columns, with_annotations: bool) -> Row:
    line, header, cells, fields = record.line, record.header, record.cells, columns.fields
    if len(cells) > len(header) and not is_blank(cells[len(header) :]):
        raise BadRowError(
            f"{len(cells)} cells under a header of {len(header)}", "Put quotes round a cell that holds the delimiter."
        )
    stored = [
        read_text(record.cell(at), field, has_mask=layout.has_masks)
        for at, field in zip(layout.texts, fields, strict=True)
    ]
    texts = [tidy(each.text) for each in stored]
    if excess := _excess(fields, texts, max_tokens_in_data(fields)):
        raise BadRowError(excess, "Shorten or remove it.")
    problem = (record.left_out or f"empty {fields[texts.index('')]}") if "" in texts else None
    if not with_annotations:
        return Row(KINDS[fields](*(each.text for each in stored), id=_id(record, layout)), line, problem)

    problem = problem or record.left_out
    highlights: list[list[Flags]] = []
    unaligned = None
    if problem is None:
        look_for_stars(record, layout, stored, columns)
        try:
            highlights = read_highlights(record, layout, stored)
        except ValueError as error:
            unaligned = str(error)
    label = None if record.left_out else _label(record, layout, columns)
    example = KINDS[fields](_shared(texts[0]), *texts[1:], label, _id(record, layout), *by_field(highlights))
    is_tokenized = all(each.tokens is not None for each in stored)
    return Row(example, line, problem, unaligned, layout.label is not None, is_tokenized)


def _joined(rows: list[Row]) -> Row:
    """One row from those of its annotators: their majority's label, and the highlights of them all."""
    first, votes = rows[0].example, [row.example.label for row in rows if row.example.label is not None]
    label = majority(votes)
    problem = rows[0].problem or (NO_MAJORITY if votes and label is None else None)
    for row in rows:
        if row.unaligned:
            return replace(row, example=KINDS[first.fields](*first.texts, label, first.id), problem=problem)
    highlights = by_field(annotator for row in rows for annotator in by_annotator(row.example))
    example = KINDS[first.fields](*first.texts, label, first.id, *highlights)
    return replace(rows[0], example=example, problem=problem)


def _label(record: Record, layout: Layout, columns: Columns) -> str | None:
    cell = list_or_cell(record.cell(layout.label))
    if isinstance(cell, list) and len(cell) <= 1:  # doccano and Prodigy write a list of the one label
        cell = cell[0] if cell else None
    if isinstance(cell, list | dict):
        advice = "A row takes one label. If the column holds spans, pass --columns text_spans=NAME."
        raise BadRowError("the label is a list or an object", advice)
    label = tidy_label(tidy(as_text(cell, "label")))
    return None if columns.label_order and label == "-1" else label  # a `ClassLabel` is -1 where it is unknown


def _excess(fields: tuple[str, ...], texts: Iterable[str], limit: int) -> str | None:
    for field, text in zip(fields, texts, strict=True):
        if len(text) > limit and (count := len(tokenize(text))) > limit:
            return f"the {field} has {count:,} tokens, over the limit of {limit:,}"
    return None


def _id(record: Record, layout: Layout) -> str | int | None:
    cell = record.cell(layout.id)
    if cell is None or type(cell) is int:
        return cell
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return SURROGATE.sub("\ufffd", str(cell)).strip() or None


@lru_cache(maxsize=16)
def _shared(premise: str) -> str:
    """One string for a premise, however many of the rows nearby repeat it."""
    return premise
