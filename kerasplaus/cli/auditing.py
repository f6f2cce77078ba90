"""The command `audit`, whose exit code can stop a release."""

from pathlib import Path
from typing import Any

import click

from kerasplaus.cli import options
from kerasplaus.cli.console import Command, show


@click.command(cls=Command)
@options.model
@options.model_labels
@options.prompt
@options.data
@click.option("--suspects", metavar="FILE", help="Phrases that must not matter, one on each line.")
@click.option(
    "--max-flips",
    type=float,
    default=0.2,
    show_default=True,
    help="A suspect fails if it turns more than this share of the answers.",
)
@click.option(
    "--budget",
    type=click.IntRange(0),
    metavar="TOKENS",
    help="How much the model may read after one pass. Default: 12 times the data, from 100,000 to 500,000.",
)
@click.option("--limit", type=click.IntRange(1), help="Use only the first N examples.")
@options.seed
@click.option("--out", metavar="DIR", help="Save audit.json and audit.html here.")
@click.option("--resume", is_flag=True, help="Go on from the answers that an interrupted run left in --out.")
@options.overwrite
@options.as_json
@options.reading
def audit(as_json: bool, **given: Any) -> None:
    """Find what a model leans on, and whether its map shows it.

    Exits with 3 if it hides a reason or a suspect fails, with 4 if that could not be tested, and otherwise with 0.
    """
    from kerasplaus.auditing.audit import PAGE_FILE, audit
    from kerasplaus.report.audit_terminal import format_audit

    record = audit(**given)
    show(record, format_audit, as_json=as_json)
    if given["out"]:
        click.echo(f"Report: {click.format_filename(Path(given['out'], PAGE_FILE))}", err=as_json)
    click.get_current_context().exit(record["exit_code"])
