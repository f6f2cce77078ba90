"""Arithmetic on many sentences at once, held end to end in one flat array with no padding."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kerasplaus.arrays import Array


class Segments:
    """Where each sentence lies in a flat array of per-token values. Every sentence has at least one token.

    >>> Segments([2, 3]).sum(np.array([1, 2, 10, 20, 30]))
    array([ 3., 60.])
    """

    def __init__(self, lengths: ArrayLike) -> None:
        self.lengths = np.asarray(lengths, dtype=np.int64)
        if (self.lengths < 1).any():
            raise ValueError("Every sentence needs at least one token.")
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.size = int(self.lengths.sum())

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def owner(self) -> Array:
        """Each token's sentence."""
        return self.spread(np.arange(len(self)))

    @property
    def position(self) -> Array:
        """Each token's place in its sentence, from 0."""
        return np.arange(self.size) - self.spread(self.starts)

    def spread(self, per_sentence: Array) -> Array:
        """Give each token its sentence's value."""
        return np.repeat(per_sentence, self.lengths)

    def sum(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def max(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts)

    def min(self, values: Array) -> Array:
        return np.minimum.reduceat(values, self.starts)

    def cumsum(self, counts: Array) -> Array:
        """A running total of whole numbers that starts again at each sentence."""
        total = np.cumsum(counts)
        return total - self.spread(total[self.starts] - counts[self.starts])

    def split(self, values: Array) -> list[Array]:
        return np.split(values, self.starts[1:]) if len(self) else []

    def tokens_of(self, sentences: Array) -> Array:
        """The flat positions of the tokens of these sentences, in the order given."""
        lengths = self.lengths[sentences]
        return np.arange(lengths.sum()) + np.repeat(self.starts[sentences] - (np.cumsum(lengths) - lengths), lengths)

    def mask(self, sentences: Array) -> Array:
        """(sentences, longest), true at real tokens."""
        lengths = self.lengths[sentences]
        return np.arange(lengths.max(initial=0)) < lengths[:, None]

    def pad(self, values: Array, sentences: Array) -> Array:
        """(sentences, longest): the values of these sentences, then zeros."""
        mask = self.mask(sentences)
        padded = np.zeros(mask.shape, values.dtype)
        padded[mask] = values[self.tokens_of(sentences)]
        return padded

    def unpad(self, padded: Array, sentences: Array, *, out: Array) -> None:
        """Undo `pad`, into the flat array `out`."""
        out[self.tokens_of(sentences)] = padded[self.mask(sentences)]
