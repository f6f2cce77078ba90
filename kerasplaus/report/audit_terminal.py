"""What `audit` prints: plain text, at most 100 columns wide."""

from kerasplaus.report.audit_examples import before_and_after
from kerasplaus.report.audit_record import Record, failed_suspects, leans_on_length
from kerasplaus.report.audit_verdict import about_phrase, audit_findings, audit_summary
from kerasplaus.report.tables.audit_tables import shortcuts_table, suspects_table, table_as_text
from kerasplaus.report.tables.table import wrapped

_TOLD_SUSPECTS = 5


def format_audit(record: Record) -> str:
    failed = failed_suspects(record)[:_TOLD_SUSPECTS]
    findings = [*(about_phrase(record, row) for row in failed), *audit_findings(record)]
    paragraphs = [
        wrapped(audit_summary(record)),
        wrapped(record["verdict"]),
        "\n".join(wrapped(line, bullet="  - ") for line in findings),
        "\n".join(wrapped(line, bullet="Warning: ") for line in record["warnings"]),
        format_example(record, failed[0]) if failed else format_first_example(record),
        *(table_as_text(table) for table in (suspects_table(record), shortcuts_table(record)) if table.rows),
    ]
    return "\n\n".join(filter(None, paragraphs))


def format_first_example(record: Record) -> str:
    """Of length, if that matters, or else of the first phrase."""
    length = record["audit"]["length"]
    findings = [length] if leans_on_length(length) else record["shortcuts"]
    return format_example(record, findings[0]) if findings else ""


def format_example(record: Record, finding: Record) -> str:
    example = before_and_after(record, finding, reach=80)
    lines = [wrapped(text, bullet=f"{name.title()}: ") for name, text in example.unchanged.items()]
    width = max(len(moment.answer) for moment in example.moments)
    for moment in example.moments:
        text = moment.left + (f"[{moment.added}]" if moment.added else "") + moment.right
        lines.append(
            wrapped(f"{moment.answer:<{width}}  {' '.join(text.split())}", bullet=f"{moment.name.title()}:".ljust(8))
        )
    return "\n".join(lines)
