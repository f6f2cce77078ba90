"""A plain function as a classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kerasplaus.adapters.outside import OutsideClassifier, batches_by_length
from kerasplaus.arrays import Array
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Texts

_ROOM = 4096  # tokens in one call, which a function may well run as one batch


class FunctionClassifier(OutsideClassifier):
    """The function takes a list of strings, or of (premise, hypothesis) tuples, of similar length."""

    def __init__(self, function: Callable[[list[Any]], Any], labels: tuple[str, ...], name: str) -> None:
        self.function, self.task, self.name = function, Task((), labels), name

    def probabilities(self, texts: Texts) -> Array:
        inputs = [fields if len(fields) > 1 else fields[0] for fields in texts.strings()]
        probabilities = np.empty((len(texts), len(self.task.labels)))
        for batch in batches_by_length(texts.examples.lengths, _ROOM):
            probabilities[batch] = self.checked(self.function([inputs[i] for i in batch]), len(batch))
        return probabilities
