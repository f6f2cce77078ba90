"""What the tools have in common: several people annotate one text, and not all that they did is gold."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kerasplaus.data.names import tidy_label
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import error_at
from kerasplaus.reading.columns import KNOWN_NAMES, MAX_ANNOTATORS, Columns, within_row_limit
from kerasplaus.reading.offsets import CODE_POINTS
from kerasplaus.reading.records import Record, has_columns, is_blank


@dataclass(frozen=True, slots=True)
class Annotation:
    """What one person did with one text."""

    line: int
    task: object  # equal for the annotations of one text
    cells: dict[str, Any]  # the text, its id and the answers, under the tool's own names
    span_columns: Sequence[str] = ()  # those of the cells that are known to hold spans
    label_columns: Sequence[str] = ()  # and those that may hold the label
    could_mark: bool = True  # whether no spans means that the person marked nothing
    left_out: str | None = None  # why it is not gold
    person: str | None = None  # given by a tool that may ask one person several questions about a text
    imported: dict[str, Any] = field(default_factory=dict)  # the cells that came with the text, if they are apart


def gather(
    name: str,
    records: Iterable[Record],
    columns: Columns,
    tool: str,
    read: Callable[[Record], Iterable[Annotation]],
    unit: str = CODE_POINTS,
) -> Iterator[Record]:
    """One record for each text, with its further annotators as `others`.

    `read` gives the annotations in a record, and `unit` is what the tool's spans count.
    """
    columns.tool_unit = unit

    def annotations_of(record: Record) -> list[Annotation]:
        try:
            return list(read(record))
        except (LookupError, TypeError, AttributeError, ValueError):
            cause = f"this is not a record as {tool} exports it. Mend or remove it."
            raise error_at(name, record.line, cause) from None

    if columns.texts_only:  # a prediction is wanted for each of the file's rows
        firsts = (annotations_of(record)[0] for record in records)
        return (_as_record(each.line, each.imported | each.cells) for each in firsts)
    annotations = [each for record in within_row_limit(name, records) for each in annotations_of(record)]
    return _one_for_each(name, _by_text(_with_imported(annotations), columns), columns)


def _as_record(line: int, cells: dict[str, Any]) -> Record:
    return Record(line, tuple(cells), list(cells.values()))


def _with_imported(annotations: list[Annotation]) -> list[Annotation]:
    """An imported column that has the name of some spans stays apart from them, as `data.NAME`."""
    spans = {column for each in annotations for column in each.span_columns}
    label_names = [column for column in spans if any(has_columns([column], name) for name in KNOWN_NAMES["label"])]
    joined = []
    for each in annotations:
        names = {column: f"data.{column}" if column in spans else column for column in each.imported}
        cells = {names[column]: cell for column, cell in each.imported.items()} | each.cells
        labels = [names[column] for column in label_names if column in names]
        joined.append(replace(each, cells=cells, label_columns=[*each.label_columns, *labels], imported={}))
    return joined


def _by_text(annotations: list[Annotation], columns: Columns) -> Iterable[list[Record]]:
    header = _settle_columns(annotations, columns)
    layout = columns.layout(header, annotations[0].line)
    span_places = [at.spans for markings in layout.annotators for at in markings if at.spans is not None]

    tasks: dict[object, list[Record]] = {}
    asked: Counter[object] = Counter()
    for each in annotations:
        cells = [each.cells.get(column) for column in header]
        for at in span_places:
            if each.could_mark and is_blank([cells[at]]):
                cells[at] = []
        record = Record(each.line, header, cells, each.left_out)
        # With the texts in the key, files that were joined stay apart even if they use the same ids.
        task = (tidy_label(each.task), *(_words(record.cell(at)) for at in layout.texts))
        # A person's second answer is to another question. It makes another row, and is no second opinion.
        turn = (task, each.person, each.left_out)
        if each.person is not None:
            asked[turn] += 1
        tasks.setdefault((task, asked[turn]), []).append(record)
    return tasks.values()


def _words(text: object) -> str:
    """What two copies of a text share if the same flags fit both."""
    return " ".join(tokenize(str(text).rstrip("\0")))


def _settle_columns(annotations: list[Annotation], columns: Columns) -> tuple[str, ...]:
    """The columns that are read. A tool writes no key for an answer that was not given, so all rows have a say."""
    header = list(dict.fromkeys(column for each in annotations for column in each.cells))
    spans = dict.fromkeys(column for each in annotations for column in each.span_columns)
    labels = dict.fromkeys(column for each in annotations for column in each.label_columns)
    columns.require(header, annotations[0].line)
    columns.assume(header, spans=list(spans), labels=list(labels))
    return tuple(filter(columns.is_used, header))


def _one_for_each(name: str, tasks: Iterable[list[Record]], columns: Columns) -> Iterator[Record]:
    """A text with no gold annotation stays as a row that is left out, so that it is counted."""
    for records in tasks:
        if len(records) > MAX_ANNOTATORS:
            raise error_at(name, records[0].line, f"over the limit of {MAX_ANNOTATORS:,} annotators. Keep fewer.")
        gold = [record for record in records if not record.left_out]
        if gold:
            reasons = filter(None, (record.left_out for record in records))
            columns.left_out.update(f"annotations of texts that are kept, for {reason}" for reason in reasons)
        yield gold[0]._replace(others=gold[1:]) if gold else records[0]
