"""`kerasplaus compare` as one function."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kerasplaus.errors import KerasplausError, whole_number
from kerasplaus.metrics.bootstrap import RESAMPLES
from kerasplaus.study.comparison import Run, subtract
from kerasplaus.study.saved_runs import read_scores

logger = logging.getLogger(__name__)


def compare(folders: Iterable[str | Path], *, seed: int = 0) -> dict[str, Any]:
    """Put the scores saved by `score(out=…)` side by side, with each later run's differences from the first.

    Two runs that scored the same pairs against the same truth get paired 95 % intervals for their differences. Any
    other two get the plain differences and a note. `docs/metrics.md` describes the result.
    """
    seed = whole_number(seed, "seed", least=0)
    paths = [Path(folders)] if isinstance(folders, str | Path) else [Path(folder) for folder in folders]
    if len(paths) < 2:
        raise KerasplausError("A comparison needs two or more folders made by `kerasplaus score --out`.")
    saved = [(name, path, read_scores(path)) for name, path in zip(_names(paths), paths, strict=True)]

    first = Run(*saved[0], seed=seed)
    differences, notes = [], []
    for other in saved[1:]:  # one at a time, so that only two runs' maps are ever in memory
        difference, its_notes = subtract(Run(*other, seed=seed), first)
        differences.append(difference)
        notes += its_notes
    for note in notes:
        logger.warning("%s", note)
    return {
        "format": max(scores["format"] for *_, scores in saved),
        "seed": seed,
        "resamples": RESAMPLES,
        "runs": [{"name": name, "scores": scores} for name, _, scores in saved],
        "differences": differences,
        "notes": notes,
    }


def _names(paths: list[Path]) -> list[str]:
    """Each folder's name, with its parent's or else a number where that is needed to tell them apart.

    >>> _names([Path("paper/report"), Path("plausible/report")])
    ['paper/report', 'plausible/report']
    """
    paths = [path.resolve() for path in paths]
    for names in ([path.name for path in paths], [f"{path.parent.name}/{path.name}" for path in paths]):
        if len(set(names)) == len(names):
            return names
    return [f"{path.name} ({number})" for number, path in enumerate(paths, 1)]
