"""All that a study may ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError


class Classifier(ABC):
    """A name, a task and probabilities are enough for accuracy, erasure, comprehensiveness and sufficiency.

    A classifier that has one of the other methods too lists it in `offers`.
    """

    name: str
    task: Task
    offers: frozenset[str] = frozenset()

    @abstractmethod
    def probabilities(self, texts: Texts) -> Array:
        """(examples, labels)."""

    def attention(self, texts: Texts) -> tuple[Array, Array]:
        """The probabilities and the flat attention map, from one pass."""
        raise self.lacks("attention")

    def gradients(self, texts: Texts, classes: Array, gates: Array, shares: Array) -> tuple[Array, Array]:
        """Σₖ shareₖ·∂F/∂gᵢ for each token and Σₖ shareₖ·F for each example, term k with every gate g at gateₖ.

        Gate gᵢ multiplies the input vector of token i, and F is the probability of the example's class.
        """
        raise self.lacks("gradients")

    def replaced_attention(self, texts: Texts, maps: Sequence[Array]) -> Array:
        """(maps, examples, labels): the probabilities when the model attends by each flat map in turn."""
        raise self.lacks("attention that can be replaced")

    def keys(self, texts: Texts) -> Array:
        """A number for each example, equal where the model cannot tell two apart."""
        return texts.hashes() @ np.arange(1, 2 * len(texts.fields), 2, np.uint64)

    def seen_in_training(self, texts: Texts) -> int | None:
        """How many of the examples the model was trained on, if that is known."""
        return None

    def check(self, texts: Texts) -> None:  # noqa: B027 (most have nothing to say)
        """Warn of anything that makes the answers for these texts mean less."""

    def lacks(self, what: str) -> KerasplausError:
        return KerasplausError(f"The model {self.name} offers no {what}. Erasure needs only its probabilities.")
