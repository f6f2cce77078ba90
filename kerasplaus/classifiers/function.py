"""A plain function as a classifier."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.classifiers.label_order import outputs_for
from kerasplaus.data.batches import batches_by_length
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, quoted

_ROOM = 4096  # tokens in one call, which a function may well run as one batch
_ABOUT_THE_INPUT = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, AssertionError)


class FunctionClassifier(Classifier):
    """The function takes a list of strings, or of (premise, hypothesis) tuples, of similar length.

    If it is a method of a scikit-learn model, or returns a DataFrame, its outputs are matched to the labels by name.
    """

    def __init__(self, function: Callable[[list[Any]], Any], labels: Sequence[str], name: str) -> None:
        super().__init__(labels, name=name)
        self.function = function
        self._given_labels = self.own_labels  # before any renaming
        self._orders: dict[tuple[object, ...], list[int]] = {}
        self._order(self._stated_names(None))  # labels that do not fit are refused at once

    def compute_probabilities(self, texts: Texts) -> Array:
        inputs = [fields if len(fields) > 1 else fields[0] for fields in texts.strings()]
        probabilities = np.empty((len(texts), len(self.labels)))
        for batch in batches_by_length(texts.examples.lengths, _ROOM):
            try:
                answer = self.function([inputs[i] for i in batch])
            except Exception as error:
                self._blame_copies(error, texts.take(batch))
                raise
            probabilities[batch] = self._checked(answer, texts, batch)[:, self._order(self._stated_names(answer))]
        return probabilities

    def _blame_copies(self, error: Exception, texts: Texts) -> None:
        """If the function was given copies with deleted words, say so: its author may never have expected those.

        An error that need not be about the input, such as a lost connection, keeps its class and gets this as a note.
        So a program can still catch it, and resume.
        """
        originals = map(tuple, texts.by_example(texts.originals))
        copies = [copy for copy, original in zip(texts.strings(), originals, strict=True) if copy != original]
        if not copies:
            return
        shortest = min(copies, key=lambda fields: min(len(field.strip()) for field in fields))
        message = (
            f"The model {self.name} failed with {type(error).__name__} {quoted(error, width=160)}. It was given copies "
            f"of your input with words deleted, the shortest of them {' / '.join(map(quoted, shortest))}. It must "
            "answer any such copy, even an empty one: where it cannot, let it return equal probabilities."
        )
        if isinstance(error, _ABOUT_THE_INPUT):
            raise KerasplausError(message) from error
        error.add_note(message)

    def _stated_names(self, answer: Any) -> tuple[object, ...]:
        columns = getattr(answer, "columns", None)
        if columns is not None and type(columns).__name__ != "RangeIndex":  # which pandas gives to unnamed columns
            return tuple(map(str, columns))
        return tuple(map(str, getattr(getattr(self.function, "__self__", None), "classes_", ())))

    def _order(self, stated: tuple[object, ...]) -> list[int]:
        if not stated:
            return list(range(len(self.labels)))
        if stated not in self._orders:
            self._orders[stated] = outputs_for(self._given_labels, stated, model=self.name)
        return self._orders[stated]
