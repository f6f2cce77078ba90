"""Resuming a run that an earlier release began. This needs no TensorFlow."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.data.texts import Texts
from kerasplaus.data.vectors import WordVectors
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.models.stored.folder import ModelFolder, read_folder, shipped_path
from kerasplaus.models.stored.migrations import EARLIER_DEFAULTS
from kerasplaus.settings import Settings
from kerasplaus.training.checkpoints import Begun

# The releases that wrote format 1 shipped another `plausible`: how many of `plausible_words.txt` each had, and its
# scale for unknown words.
_FIRST_PLAUSIBLE, _SECOND_PLAUSIBLE = (28_608, 0.0), (29_755, 0.3820582330226898)


def read_parent(init: str | Path, begun: Begun | None) -> ModelFolder:
    """The folder of `init`, as it was when the run began.

    A checkpoint holds all the weights, so only the words of an earlier `plausible` are needed to go on.
    """
    parent = read_folder(init)
    if begun is None or begun.format > 1 or parent.path.resolve() != shipped_path("plausible").resolve():
        return parent
    count, unknown_scale = _SECOND_PLAUSIBLE if "min_count" in begun.run else _FIRST_PLAUSIBLE  # the first lacked it
    words = (shipped_path("earlier") / "plausible_words.txt").read_bytes().decode().splitlines()[:count]
    return replace(parent, vocabulary=Vocabulary(words, unknown_scale), settings=begun.settings, has_weights=False)


def keeping_earlier_defaults(asked: Settings, begun: Settings) -> Settings:
    """The same command gives other settings once a default has changed. The run keeps those that it began with."""
    kept: dict[str, Any] = {
        name: earlier
        for name, earlier in EARLIER_DEFAULTS.items()
        if getattr(begun, name) == earlier and getattr(asked, name) == getattr(Settings(), name)
    }
    return replace(asked, **kept)


def words_of_format_2(texts: Texts, vectors: WordVectors, min_count: int) -> list[str]:
    """The training words that got a row: `min_count` counted occurrences, and the words kept the data's order."""
    counts = np.bincount(texts.codes, minlength=len(texts.words))
    return [word for word, n in zip(texts.words, counts, strict=True) if n >= min_count or word in vectors]
