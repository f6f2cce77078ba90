"""Options that several commands share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

DATA_HELP = "A file, - for standard input, sample, or esnli[:train|dev|test]."


def comma_list(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(item.strip().lower() for item in text.split(",") if item.strip())


def assignments(items: Sequence[str]) -> dict[str, str]:
    """`NAME=VALUE` items as a dictionary."""
    named: dict[str, str] = {}
    for item in items:
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value:
            raise click.BadParameter(f"{item!r} is not of the form NAME=VALUE.")
        if name in named:
            raise click.BadParameter(f"{name!r} is given twice.")
        named[name] = value
    return named


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """How to read a file whose columns or labels are not the usual ones."""
    columns = click.option(
        "--columns",
        metavar="OURS=THEIRS,…",
        callback=lambda _context, _option, text: assignments(text.split(",")) if text else None,
        help="Other column names, as in premise=text,hypothesis=claim.",
    )
    label_order = click.option("--label-order", metavar="A,B,C", callback=comma_list, help="What 0, 1 and 2 mean.")
    return columns(label_order(command))


data = click.option("--data", required=True, metavar="DATA", help=DATA_HELP)
model = click.option("--model", default="plausible", show_default=True, help="A model folder, paper or plausible.")
vectors = click.option("--vectors", default="bundled", show_default=True, help="bundled, glove.840B or a file.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
