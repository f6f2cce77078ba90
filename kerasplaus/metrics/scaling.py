"""The two ways in which a map is rescaled within each sentence."""

import numpy as np

from kerasplaus.arrays import Array, divide
from kerasplaus.data.segments import Segments


def min_max(scores: Array, sentences: Segments) -> Array:
    """Rescale each sentence's scores to [0, 1]: (x - min) / (max - min).

    A constant sentence ranks no word above another, so it maps to zeros.

    >>> min_max(np.array([2.0, 4.0, 3.0, 7.0, 7.0]), Segments([3, 2]))
    array([0. , 1. , 0.5, 0. , 0. ])
    """
    scores = np.asarray(scores, np.float64)
    above = scores - sentences.spread(sentences.min(scores))
    return divide(above, sentences.spread(sentences.max(above)), undefined=0.0)


def sum_to_one(scores: Array, sentences: Segments) -> Array:
    """Rescale each sentence's non-negative scores to sum 1. A sentence of zeros stays zeros."""
    return divide(scores, sentences.spread(sentences.sum(scores)), undefined=0.0)
