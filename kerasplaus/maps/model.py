"""What the maps ask of a model. Every `Classifier` has it."""

from typing import Any, Protocol

from kerasplaus.arrays import Array
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Texts


class Model(Protocol):
    name: str
    task: Task
    tokens_at_once: int
    rounding: float

    @property
    def methods(self) -> list[str]: ...

    def offers(self, ability: str) -> bool: ...

    def why_not(self, ability: str) -> str: ...

    def probabilities(self, texts: Texts) -> Array: ...

    def ask(self, ability: str, texts: Texts, *more: Any, classes: Array | None = None) -> Any: ...

    def keys(self, texts: Texts) -> Array: ...

    def marked(self, texts: Texts, weights: Array, method: str) -> Array: ...
