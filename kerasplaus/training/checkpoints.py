"""The state of a run after a whole epoch, in one file that is replaced atomically."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.errors import KerasplausError, listed
from kerasplaus.files import replacing

FORMAT = 1
CHECKPOINT = "checkpoint.npz"


@dataclass
class Progress:
    run: dict[str, Any]  # the settings and the hashes of the inputs: what a resumed run must repeat
    history: list[dict[str, Any]] = field(default_factory=list)  # one entry an epoch
    state: list[Array] = field(default_factory=list)  # weights, dropout's random state, Adam's moments
    best: list[Array] = field(default_factory=list)  # the weights of the best epoch

    @property
    def best_epoch(self) -> int:
        """The earliest epoch with the best dev figures, counted from 1."""
        weight = self.run.get("dev_map_weight", 0)
        return max(self.history, key=lambda e: e["dev_macro_f1"] + weight * (e.get("dev_average_precision") or 0))[
            "epoch"
        ]


def save_checkpoint(progress: Progress, folder: Path) -> None:
    record = {"format": FORMAT, "run": progress.run, "history": progress.history}
    arrays: dict[str, Any] = {
        f"{part}_{i}": array for part in ("state", "best") for i, array in enumerate(getattr(progress, part))
    }
    with replacing(folder / CHECKPOINT) as draft, draft.open("wb") as file:
        np.savez(file, record=np.frombuffer(json.dumps(record).encode(), np.uint8), **arrays)


def load_checkpoint(folder: Path) -> Progress:
    path = folder / CHECKPOINT
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            record = json.loads(stored["record"].tobytes())
            if record["format"] > FORMAT:
                raise KerasplausError(f"{path}: this checkpoint has the newer format {record['format']}. Upgrade.")
            state, best = (
                [stored[f"{part}_{i}"] for i in range(sum(name.startswith(part) for name in stored))]
                for part in ("state", "best")
            )
            return Progress(record["run"], record["history"], state, best)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise KerasplausError(f"{path}: the checkpoint is damaged. Start again with --overwrite.") from error


def require_same_run(stored: dict[str, Any], asked: dict[str, Any], folder: Path) -> None:
    """Refuse to resume with anything changed. A key that only a later release knows is not a change."""
    if unknown := [key for key in stored if key not in asked]:
        advice = "Upgrade kerasplaus, or start again with --overwrite."
        raise KerasplausError(f"{folder}: cannot resume a run with the unknown setting {listed(unknown)}. {advice}")
    changes = [f"{key} was {value} and is now {asked[key]}" for key, value in stored.items() if asked[key] != value]
    if changes:
        raise KerasplausError(
            f"{folder}: cannot resume, because {'; '.join(changes)}. Repeat the first command, or use --overwrite."
        )
