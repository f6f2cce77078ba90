"""A lesson's cells, and what a run of them printed and drew, as it is kept in tutorials/outputs."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jupytext

TUTORIALS = Path(__file__).parents[1]
SCRIPTS = sorted(TUTORIALS.glob("*.py"))
SAVED_FIGURE = re.compile(r"Saved (.+\.png)")  # the line that Lesson.show prints


@dataclass(frozen=True)
class Output:
    code: str  # the fingerprint of the cell
    lines: list[str]


@dataclass(frozen=True)
class Recording:
    options: list[str]  # those that the script was run with
    outputs: list[Output]  # one for each cell of code

    @classmethod
    def read(cls, script: Path) -> "Recording":
        """The recording of a script. It is an error if the script's code is no longer what was run."""
        path, again = folder_of(script) / "outputs.json", f"python tutorials/publishing/record.py {script.name}"
        if not path.exists():
            raise ValueError(f"{script.name} has no outputs yet. Run: {again}")
        stored = json.loads(path.read_text(encoding="utf-8"))
        found = cls(stored["options"], [Output(**output) for output in stored["outputs"]])
        if [output.code for output in found.outputs] != list(map(fingerprint, code_of(script))):
            command = " ".join([again, *found.options])
            raise ValueError(f"The code of {script.name} has changed since its outputs were made. Run: {command}")
        return found

    def write(self, script: Path) -> None:
        text = json.dumps(asdict(self), indent=1, ensure_ascii=False)
        (folder_of(script) / "outputs.json").write_text(text + "\n", encoding="utf-8")

    @property
    def figures(self) -> list[Path]:
        """Where the run saved each."""
        saved = (SAVED_FIGURE.fullmatch(line) for output in self.outputs for line in output.lines)
        return [Path(match[1]) for match in saved if match]


def folder_of(script: Path) -> Path:
    return script.parent / "outputs" / script.stem


def cells_of(script: Path) -> list[Any]:
    return jupytext.read(script, fmt="py:percent").cells


def code_of(script: Path) -> list[str]:
    return [cell.source for cell in cells_of(script) if cell.cell_type == "code"]


def fingerprint(code: str) -> str:
    """Comments are left out, so that mending one needs no new run."""
    return hashlib.sha256(re.sub(r"(?m)(^|\s+)# .*$", "", code).strip().encode()).hexdigest()[:16]
