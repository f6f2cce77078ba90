"""What is to be classified, and into what."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array

PAIR = ("premise", "hypothesis")
LABELS = ("entailment", "neutral", "contradiction")


@dataclass(frozen=True)
class Task:
    """The fields of an example, and the labels in the order of a classifier's outputs."""

    fields: tuple[str, ...]
    labels: tuple[str, ...]

    @property
    def default_labels(self) -> tuple[str, ...]:
        """Whose examples are scored unless the user chooses. The paper studies entailment."""
        return ("entailment",) if self == NLI else self.labels

    @property
    def explained_labels(self) -> tuple[str, ...]:
        """Those that words of every field explain. In e-SNLI nobody highlights a neutral pair's premise."""
        return ("entailment", "contradiction") if self == NLI else self.labels

    def numbers(self, labels: Iterable[str | None]) -> Array:
        """Each label's place among the task's, and -1 for None.

        >>> NLI.numbers(["neutral", None])
        array([ 1, -1], dtype=int32)
        """
        places = {label: place for place, label in enumerate((None, *self.labels), -1)}
        return np.fromiter(map(places.__getitem__, labels), np.int32)


NLI = Task(PAIR, LABELS)
