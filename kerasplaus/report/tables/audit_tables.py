"""The tables of what a model leans on, and of the user's suspects."""

from collections.abc import Sequence
from dataclasses import replace

from kerasplaus.report.audit_record import Record
from kerasplaus.report.audit_verdict import phrase_name
from kerasplaus.report.tables.table import COUNT, Cell, Column, Reported, Table

_MEANINGS = {
    "flips": "Flips is the share of other answers that planting the phrase turns to the label, with a 95% interval.",
    "hidden flips": "Hidden flips is the share that turn while the phrase is not marked.",
    "effect": "The effect is its mean push, in log-odds.",
    "count": "The count is how often it stands in the data.",
    "shown": "Shown is the share of its occurrences that the model's map marks.",
    "highlighted": "Highlighted is the share of its occurrences that people mark.",
}


def shortcuts_table(record: Record) -> Table:
    """It has no rows where there was no audit. A stored run may have rows of single words, with no flips."""
    rows = record.get("shortcuts", [])
    alarms = [{True: "yes", False: "no", None: None}[row["hidden"]] for row in rows]
    return _table("shortcuts", "What the model leans on", record, rows, "hidden", alarms)


def suspects_table(record: Record) -> Table:
    """The worst first."""
    rows = sorted(record["suspects"], key=lambda row: -2 if row["flips"] is None else -row["flips"])
    results = [
        "not tested" if row["flips"] is None else "failed" if row["flips"] > record["max_flips"] else "passed"
        for row in rows
    ]
    return _table("suspects", "Suspects", record, rows, "result", results)


def table_as_text(table: Table) -> str:
    """To fit a terminal, it leaves out what people mark where it has what the map shows, and for pairs the count."""
    headings = [column.heading for column in table.columns]
    spare = {heading for heading, beside in (("highlighted", "shown"), ("count", "field")) if beside in headings}
    kept = [place for place, heading in enumerate(headings) if heading not in spare]
    if len(kept) == len(headings):
        return table.as_text()
    columns, rows = [table.columns[place] for place in kept], [[row[place] for place in kept] for row in table.rows]
    return replace(table, columns=columns, rows=rows, caption=_caption(columns)).as_text()


def _caption(columns: Sequence[Column]) -> str:
    return " ".join(filter(None, (_MEANINGS.get(column.heading) for column in columns)))


def _table(name: str, title: str, record: Record, rows: list[Record], last: str, results: Sequence[Cell]) -> Table:
    """A column with nothing in it is left out."""

    def values(key: str) -> list[Cell]:
        return [row.get(key) for row in rows]

    columns: dict[Column, Sequence[Cell]] = {
        Column("phrase"): [phrase_name(row) for row in rows],
        Column("field"): values("field") if len(record["fields"]) > 1 else [],
        Column("label"): values("label"),
        Column("flips", ".0%"): [Reported.of(row, "flips") for row in rows if "flips" in row],
        Column("hidden flips", ".0%"): values("hidden_flips"),
        Column("effect", "z.2f"): values("effect"),
        Column("count", COUNT): values("count"),
        Column("shown", ".0%"): values("shown"),
        Column("highlighted", ".0%"): values("highlighted"),
        Column(last): results,
    }
    filled = {column: cells for column, cells in columns.items() if not rows or any(cell is not None for cell in cells)}
    return Table(name, title, _caption(list(filled)), list(filled), list(zip(*filled.values(), strict=True)))
