"""A table of word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False)
class WordVectors:
    """`table[i]` is the vector of `words[i]`. Words are spelt as tokens are: in lower case.

    >>> vectors = WordVectors(["dog"], np.array([[1, 2]], np.float32), "toy")
    >>> vectors.lookup(["dog", "wug"]).tolist()
    [[1.0, 2.0], [0.0, 0.0]]
    """

    words: list[str]
    table: NDArray[np.float32]
    name: str

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def lookup(self, words: Sequence[str]) -> NDArray[np.float32]:
        """One row for each word, which is zero for a word without a vector."""
        rows = np.array([self.index.get(word, -1) for word in words], np.intp)
        found = np.zeros((len(rows), self.table.shape[1]), np.float32)
        found[rows >= 0] = self.table[rows[rows >= 0]]
        return found
