"""The commands that apply a model: `explain` and `predict`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from kerasplaus.cli import options
from kerasplaus.cli.console import Command, show, wants_colour
from kerasplaus.errors import KerasplausError
from kerasplaus.files import replacing, require_writable


@click.command(cls=Command)
@click.argument("premise")
@click.argument("hypothesis")
@options.model
@click.option("--plot", type=click.Path(path_type=Path), metavar="FILE", help="Save a figure: .png, .pdf or .svg.")
@options.as_json
def explain(premise: str, hypothesis: str, model: str, plot: Path | None, as_json: bool) -> None:
    """Predict one pair and show its attention."""
    from kerasplaus.workflows.load import load

    # Bytes that are not UTF-8 are replaced, as the SavedModel replaces them.
    [found] = load(model).explain([(click.format_filename(premise), click.format_filename(hypothesis))])
    if plot:
        from kerasplaus.report.figures.saving import save_figure

        require_writable(plot.parent)
        save_figure(found.draw(), plot)
    show(found.to_dict(), lambda _: found.as_text(colour=wants_colour()), as_json=as_json)


@click.command(cls=Command)
@options.model
@options.data
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Default: stdout.")
@options.reading
def predict(out: Path | None, **given: Any) -> None:
    """Write one JSON line for each input row, in order."""
    # oneDNN is a little faster, but keeps a kernel for each shape it meets: 0.7 GB more over a long stream.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    from kerasplaus.workflows.predict import predict

    lines = (json.dumps(record) + "\n" for record in predict(**given))
    if out is None or str(out) == "-":
        sys.stdout.writelines(lines)
        sys.stdout.flush()
        return
    if not out.exists():
        require_writable(out.parent)
    elif Path(given["data"]).is_file() and out.samefile(given["data"]):
        raise KerasplausError(f"{out}: --out would replace the input. Choose another file.")
    with replacing(out) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(lines)
