"""Writing a figure to a file."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from kerasplaus.drawing.style import TITLE
from kerasplaus.errors import KerasplausError
from kerasplaus.files import replacing

FORMATS = ("png", "pdf", "svg", "jpg", "jpeg")


def save_figure(figure: Figure, path: str | Path) -> None:
    """Save a figure in the format that its suffix names: .png, .pdf, .svg or .jpg."""
    path = Path(path)
    kind = path.suffix[1:].lower()
    if kind not in FORMATS:
        raise KerasplausError(f"{path}: cannot tell the figure's format. End the name in .png, .pdf, .svg or .jpg.")
    # Journals refuse Type 3 fonts, matplotlib's default; and without a date the same figure gives the same bytes.
    metadata = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    with replacing(path) as draft, matplotlib.rc_context({"pdf.fonttype": 42}):
        draft.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(draft, format=kind, dpi=150, facecolor="white", metadata=metadata)


def save_both(figure: Figure, stem: Path) -> dict[str, bytes]:
    """A PNG, and a PDF with no title, since a paper gives it a caption. Returns their bytes."""
    save_figure(figure, png := stem.with_suffix(".png"))
    for title in figure.findobj(lambda artist: artist.get_gid() == TITLE):
        title.set(text="")
    save_figure(figure, pdf := stem.with_suffix(".pdf"))
    return {"png": png.read_bytes(), "pdf": pdf.read_bytes()}
