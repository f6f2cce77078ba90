"""A hook of MkDocs, which makes a page of each lesson from its script and its recording. It runs none of their code."""

import re
from itertools import groupby
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from recordings import SAVED_FIGURE, SCRIPTS, Output, Recording, cells_of

_FUNCTION = re.compile(r"\\(exp|log|tanh)\b")  # LaTeX leaves a thin space round these, and MathML does not


class LessonPage(File):
    """It keeps the script's name, so one link leads to the script in the repository, and to the page in the site."""

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> None:
    for script in SCRIPTS:
        try:
            text = page_of(script, Recording.read(script))
        except ValueError as error:
            raise PluginError(str(error)) from error
        files.append(LessonPage.generated(config, f"tutorials/{script.name}", content=text))
        files.append(File.generated(config, f"tutorials/scripts/{script.name}", abs_src_path=str(script)))


def page_of(script: Path, recording: Recording) -> str:
    introduction, *cells = cells_of(script)
    command = " ".join([f"python tutorials/{script.name}", *recording.options])
    download = f"[one script](scripts/{script.name}){{ download }}"
    note = f"This page is {download}, with the results of a real run: `{command}`"
    parts = [introduction.source, f'!!! note "[How to run it](README.md)"\n\n    {note}']
    outputs = iter(recording.outputs)
    for cell in cells:
        if cell.cell_type == "code":
            parts += [f"````python\n{cell.source}\n````", *shown(next(outputs), script)]
        else:
            parts.append(_FUNCTION.sub(r"\\,\g<0>\\,", cell.source))
    return "\n\n".join(parts)


def shown(output: Output, script: Path) -> list[str]:
    """What a cell printed, with each figure in place of the line that says where it was saved."""
    parts = []
    for saved, lines in groupby(output.lines, SAVED_FIGURE.fullmatch):
        if saved:
            figure = Path(saved[1])
            parts.append(f"![Figure: {figure.stem.replace('_', ' ')}](outputs/{script.stem}/{figure.name})")
        else:
            parts.append("\n".join(["````{ .text .printed .no-copy }", *lines, "````"]))
    return parts
