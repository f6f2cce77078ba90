"""The model that `fit --init` continues. Finding it needs no TensorFlow."""

import json
from dataclasses import replace
from pathlib import Path

from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.models.stored.folder import ModelFolder, read_folder, shipped_path
from kerasplaus.settings import Settings
from kerasplaus.training.checkpoints import CHECKPOINT, read_record


def read_parent(init: str | Path, out: Path, *, resume: bool) -> ModelFolder:
    """The folder of `init`, as it was when the run in `out` began.

    The releases that wrote checkpoints of format 1 shipped another `plausible`. Such a checkpoint holds all of its
    weights, so only that model's words and settings are needed to go on, and `saved_models/earlier` keeps those.
    """
    parent = read_folder(init)
    if not resume or not (out / CHECKPOINT).exists() or parent.path.resolve() != shipped_path("plausible").resolve():
        return parent
    record = read_record(out)
    if record["format"] > 1:
        return parent
    earlier = shipped_path("earlier")
    first, second = json.loads((earlier / "plausible.json").read_text(encoding="utf-8"))
    release = second if "min_count" in record["run"] else first  # a setting that the first release lacked
    words = (earlier / "plausible_words.txt").read_bytes().decode().splitlines()[: release["words"]]
    vocabulary, settings = Vocabulary(words, release["unknown_scale"]), Settings(**release["settings"])
    return replace(parent, vocabulary=vocabulary, settings=settings, has_weights=False)
