"""What turns an example into the arrays that a Keras model takes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.piece_owners import Origins
from kerasplaus.layers.attention_parts import Tensor

Example = tuple[str, ...]  # a string for each field

PADDING, UNKNOWN = 0, 1  # the ids that Keras's own layers use


class Encoder(ABC):
    """An example becomes one array, or several parts such as ids and their mask.

    Attributes:
        field_count: how many strings it reads at once.
        part_count: how many arrays it makes of them.
        part_names: their keys, if they come in a dictionary.
        id_parts: which of them are the ids of words.
    """

    field_count = 1
    part_count = 1
    part_names: list[str] | None = None
    id_parts: list[int]

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        """Each example's parts, as they would be if it came alone."""

    @abstractmethod
    def encode_blank(self, example: Example) -> list[Array]:
        """The parts of an example whose ids were all padding, with one unknown word in their place."""

    @abstractmethod
    def origins(self, examples: Sequence[Example], part: int) -> list[Origins]:
        """For each example, which token each id of this part came from."""

    def known_words(self) -> list[str]:
        """A few words that have ids of their own, if it can name any."""
        return []


def as_tensor(strings: Sequence[str]) -> Tensor:
    """TensorFlow takes no lone surrogate, so that becomes a question mark."""
    return tf.constant([string.encode(errors="replace") for string in strings], tf.string)
