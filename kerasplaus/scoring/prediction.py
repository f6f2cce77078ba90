"""The first step of `score`: one pass of the model over all the examples."""

from dataclasses import dataclass
from functools import cached_property

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.maps.asking import Asker
from kerasplaus.maps.steadiness import why_unsteady


@dataclass(frozen=True)
class Prediction:
    """It covers every example, scored or not."""

    probabilities: Array
    attention: Array | None  # flat, and not rescaled
    why_unsteady: str | None  # if the model answers at random

    @cached_property
    def predicted(self) -> Array:
        """Each example's label, as its place among the task's."""
        return self.probabilities.argmax(axis=1)


def predict(asker: Asker, texts: Texts, *, merge: str) -> Prediction:
    probabilities, attention = asker.first_pass(texts, merge)
    return Prediction(probabilities, attention, why_unsteady(asker, texts, probabilities))
