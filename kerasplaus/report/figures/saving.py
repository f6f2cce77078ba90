"""Writing a figure to a file."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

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
