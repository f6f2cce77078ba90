"""Writing a figure to a file."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from kerasplaus.drawing.style import TITLE
from kerasplaus.errors import KerasplausError

FORMATS = ("png", "pdf", "svg", "jpg", "jpeg")


def format_of(path: Path) -> str:
    """The format that a file's suffix names."""
    kind = path.suffix[1:].lower()
    if kind not in FORMATS:
        raise KerasplausError(f"{path}: cannot tell the figure's format. End the name in .png, .pdf, .svg or .jpg.")
    return kind


def write_figure(figure: Figure, path: Path, kind: str) -> None:
    # Journals refuse Type 3 fonts, matplotlib's default; and without a date the same figure gives the same bytes.
    metadata = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(path, format=kind, dpi=150, facecolor="white", metadata=metadata)


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the draft of a folder, in the format that its suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_figure(figure, path, format_of(path))


def save_both(figure: Figure, stem: Path) -> dict[str, bytes]:
    """A PNG, and a PDF with no title, since a paper gives it a caption. Returns their bytes."""
    save_figure(figure, png := stem.with_suffix(".png"))
    for title in figure.findobj(lambda artist: artist.get_gid() == TITLE):
        title.set(text="")
    save_figure(figure, pdf := stem.with_suffix(".pdf"))
    return {"png": png.read_bytes(), "pdf": pdf.read_bytes()}
