"""Writing a study's report folder."""

from pathlib import Path

from kerasplaus.errors import KerasplausError
from kerasplaus.files import replacing, require_writable
from kerasplaus.report.figures.saving import save_figure
from kerasplaus.report.figures.scores import FIGURES
from kerasplaus.report.page.rendering import render_page
from kerasplaus.report.tables.scores import score_tables
from kerasplaus.study.result import Result


def write_report(result: Result, folder: str | Path) -> Path:
    """Write `report.html`, `figures/` (PNG and PDF) and `tables/` (CSV and LaTeX), and return the page's path.

    A figure or table that an earlier run left, and this one does not have, is removed. No other file is touched.
    """
    folder = Path(folder)
    for place in (folder, folder / "figures", folder / "tables"):
        require_writable(place)

    pictures = {}
    for name, draw in FIGURES.items():
        png, pdf = folder / "figures" / f"{name}.png", folder / "figures" / f"{name}.pdf"
        if (figure := draw(result)) is None:
            _remove(png, pdf)
            continue
        save_figure(figure, png)
        figure.set_layout_engine("none")  # the layout is settled, and working it out again is half the cost of a save
        save_figure(figure, pdf)
        pictures[name] = png.read_bytes()

    tables = score_tables(result.scores)
    for table in tables.values():
        csv, tex = folder / "tables" / f"{table.name}.csv", folder / "tables" / f"{table.name}.tex"
        if table.has_figures():
            _write(csv, table.as_csv())
            _write(tex, table.as_latex())
        else:
            _remove(csv, tex)

    page = folder / "report.html"
    _write(page, render_page(result, tables, pictures))
    return page


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def _remove(*paths: Path) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise KerasplausError(f"{path}: cannot remove this old file ({error.strerror}). Move it away.") from error
