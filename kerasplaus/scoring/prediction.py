"""The first step of `score`: one pass of the model over all the examples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.asking import Asker

RUN_TWICE = 6  # how many examples are given to the model again, to see that it repeats itself


@dataclass(frozen=True)
class Prediction:
    """It covers every example, scored or not."""

    probabilities: Array
    attention: Array | None  # flat, and not rescaled
    unsteadiness: float  # the most that a probability moved when its input was run again
    is_deterministic: bool

    @cached_property
    def predicted(self) -> Array:
        """Each example's label, as its place among the task's."""
        return self.probabilities.argmax(axis=1)


def predict(asker: Asker, texts: Texts, *, merge: str) -> Prediction:
    probabilities, attention = asker.first_pass(texts, merge)
    unsteadiness = _run_again(asker, texts, probabilities)
    return Prediction(probabilities, attention, unsteadiness, unsteadiness <= asker.model.rounding)


def _run_again(asker: Asker, texts: Texts, probabilities: Array) -> float:
    """How far a few answers move when they are asked for again. A resumed run thereby knows its model, too.

    They are the least and the most sure ones: dropout shows best in the first, and noise alone in either.
    """
    classifier, journal = asker.model, asker.journal
    _, distinct = np.unique(classifier.keys(texts), return_index=True)
    by_sureness = distinct[np.lexsort((distinct, probabilities[distinct].max(axis=1)))]
    chosen = np.union1d(by_sureness[: RUN_TWICE - 2], by_sureness[-2:])
    few, replayed = texts.take(chosen), journal.replayed
    [again] = journal.answer(few, lambda asked: [classifier.probabilities(asked)])
    unsteadiness = float(np.abs(again - probabilities[chosen]).max())

    came_from_file = journal.replayed > replayed
    if came_from_file and unsteadiness <= classifier.rounding:
        moved = np.abs(classifier.probabilities(few) - again).max()
        if moved > classifier.rounding:
            raise KerasplausError(
                f"Cannot resume, because the model {classifier.name} no longer answers as it did: a probability has "
                f"moved by {moved:.3f}. Use the first run's model, or start again without --resume."
            )
    return unsteadiness
