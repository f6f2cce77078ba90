"""The state of a run after a whole epoch, in one file that is replaced atomically."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.errors import KerasplausError
from kerasplaus.files import replacing
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.stored.folder import holds_model, read_folder
from kerasplaus.models.stored.migrations import checkpoint_record, stored_settings
from kerasplaus.settings import Settings

FORMAT = 3  # format 2 had no vocabulary, and format 1 no selector and no early stop
CHECKPOINT = "checkpoint.npz"


@dataclass
class Progress:
    """How far the training of one network has come."""

    run: dict[str, Any]  # the settings and the hashes of the inputs: what a resumed run must repeat
    history: list[dict[str, Any]] = field(default_factory=list)  # one entry an epoch
    state: list[Array] = field(default_factory=list)  # weights, dropout's random state, Adam's moments
    best: list[Array] = field(default_factory=list)  # the weights of the best epoch
    stopped: bool = False  # by a callback
    selector: "Progress | None" = None  # of a spans-only run, in which this one is the reader's

    @property
    def best_epoch(self) -> int:
        """The earliest epoch that did best on dev, counted from 1. If dev has nothing to judge by, the last."""
        merits = [self._merit(entry) for entry in self.history]
        if None in merits:
            return len(merits)
        return int(np.argmax(np.array(merits))) + 1

    @property
    def best_entry(self) -> dict[str, Any]:
        return self.history[self.best_epoch - 1]

    def _merit(self, entry: dict[str, Any]) -> float | None:
        if "dev_macro_f1" not in entry:  # a selector gives no label
            return entry["dev_average_precision"]
        return entry["dev_macro_f1"] + self.run.get("dev_map_weight", 0) * (entry.get("dev_average_precision") or 0)


@dataclass(frozen=True)
class Begun:
    """What a run began with, and keeps when it is resumed."""

    format: int
    run: dict[str, Any]
    settings: Settings
    vocabulary: Lexicon | None


def save_checkpoint(progress: Progress, vocabulary: Lexicon, folder: Path) -> None:
    record = {"format": FORMAT, "run": progress.run, "history": progress.history, "stopped": progress.stopped}
    if isinstance(vocabulary, Vocabulary):  # a pretrained encoder's pieces owe nothing to the data
        record["vocabulary"] = {"words": vocabulary.words, "unknown_scale": vocabulary.unknown_scale}
    lists = {"state": progress.state, "best": progress.best}
    if progress.selector:
        record["selector_history"] = progress.selector.history
        lists |= {"selector_state": progress.selector.state, "selector_best": progress.selector.best}
    record["sizes"] = {name: len(each) for name, each in lists.items()}
    arrays: dict[str, Any] = {f"{name}_{i}": array for name, each in lists.items() for i, array in enumerate(each)}
    with replacing(folder / CHECKPOINT) as draft, draft.open("wb") as file:
        np.savez(file, record=np.frombuffer(json.dumps(record).encode(), np.uint8), **arrays)


def load_checkpoint(folder: Path) -> Progress:
    with _opened(folder) as (record, stored):

        def arrays(name: str) -> list[Array]:
            size = record["sizes"][name] if record["sizes"] else sum(key.startswith(name) for key in stored)
            return [stored[f"{name}_{i}"] for i in range(size)]

        if stored.zip.testzip() is not None:  # NumPy would read a damaged header, and stop short of the checksum
            raise zipfile.BadZipFile

        run = record["run"]
        progress = Progress(run, record["history"], arrays("state"), arrays("best"), record["stopped"])
        if "selector_history" in record:
            history = record["selector_history"]
            progress.selector = Progress(run, history, arrays("selector_state"), arrays("selector_best"))
        return progress


def read_beginning(folder: Path) -> Begun | None:
    """That of the unfinished run in `folder`, or else of the finished one. No weights are read."""
    if (folder / CHECKPOINT).exists():
        with _opened(folder) as (record, _):
            vocabulary = record["vocabulary"] and Vocabulary(**record["vocabulary"])
            return Begun(record["format"], record["run"], stored_settings(record["run"]), vocabulary)
    if holds_model(folder):
        model = read_folder(folder)
        return Begun(FORMAT, model.training["run"], model.settings, model.vocabulary)
    return None


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    path = folder / CHECKPOINT
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            record = json.loads(stored["record"].tobytes())
            if record["format"] > FORMAT:
                raise KerasplausError(f"{path}: this checkpoint has the newer format {record['format']}. Upgrade.")
            yield checkpoint_record(record), stored
    except (KerasplausError, MemoryError):
        raise
    except Exception as error:  # one wrong bit can make zipfile or NumPy raise nearly anything
        raise KerasplausError(f"{path}: the checkpoint is damaged. Start again with --overwrite.") from error
