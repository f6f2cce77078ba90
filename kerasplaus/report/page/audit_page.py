"""`audit.html`: one file with no script, which needs no network."""

from importlib.resources import files
from typing import Any

from markupsafe import Markup

from kerasplaus.drawing.templates import templates_in
from kerasplaus.report import audit_verdict
from kerasplaus.report.audit_examples import before_and_after
from kerasplaus.report.audit_record import FAILED, Record, failed_suspects, leans_on_length
from kerasplaus.report.tables.audit_tables import shortcuts_table, suspects_table

_REACH = 200  # characters on each side of a planted phrase


def render_audit(record: Record) -> str:
    failed = failed_suspects(record)
    findings = [audit_verdict.about_phrase(record, row) for row in failed[: audit_verdict.TOLD]]
    template = templates_in(__package__).get_template("audit.html")
    return template.render(
        style=Markup(
            "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "audit.css"))
        ),
        record=record,
        summary=audit_verdict.audit_summary(record),
        has_failed=record["exit_code"] == FAILED,
        findings=[*findings, *audit_verdict.audit_findings(record)],
        suspects=suspects_table(record),
        suspect_cards=[_card(record, row, audit_verdict.about_phrase(record, row), is_alarm=True) for row in failed],
        shortcuts=shortcuts_table(record),
        cards=evidence(record),
    )


def evidence(record: Record) -> list[dict[str, Any]]:
    """A card for each finding, with its sentence and one text before and after."""
    cards = [_card(record, row, audit_verdict.about_phrase(record, row), row["hidden"]) for row in record["shortcuts"]]
    if leans_on_length(length := record["audit"]["length"]):
        cards.insert(0, _card(record, length, audit_verdict.about_length(record), is_alarm=record["hides_reasons"]))
    return cards


def _card(record: Record, finding: Record, sentence: str | None, is_alarm: bool) -> dict[str, Any]:
    return {"sentence": sentence, "is_alarm": is_alarm, "example": before_and_after(record, finding, reach=_REACH)}
