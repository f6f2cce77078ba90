"""The words that a model knows, and their rows in its embedding."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2


class Vocabulary:
    """Row 0 is padding, row 1 stands for every unknown word, and the words follow.

    >>> Vocabulary(["a", "dog"]).ids_of(["dog", "okapi"])
    array([3, 1], dtype=int32)
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: row for row, word in enumerate(self.words, FIRST_WORD)}

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def ids_of(self, words: Sequence[str]) -> Array:
        return np.fromiter(map(self._ids.get, words, repeat(UNKNOWN)), np.int32, len(words))

    def encode(self, texts: Texts) -> Array:
        """The flat ids of all the tokens."""
        return self.ids_of(texts.words)[texts.codes]
