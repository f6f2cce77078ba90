"""How well a map ranks the highlighted tokens above the others, with the tokens of all sentences pooled.

Each metric depends only on how many highlighted and plain tokens lie at each level of the map, highest level first.
The functions on such counts work along axis 0, so that a bootstrap can pass a column for each resample.
"""

from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array, divide

CURVE_POINTS = 400


@dataclass(frozen=True)
class Curve:
    """A few hundred points at most, in drawing order. Both arrays are empty where the curve is undefined."""

    x: Array
    y: Array


@dataclass(frozen=True)
class Levels:
    """A map's distinct values from high to low, and the tokens at each."""

    values: Array
    highlighted: Array
    plain: Array
    of_token: Array  # each token's place in `values`

    @classmethod
    def of(cls, truth: Array, weights: Array) -> "Levels":
        negated, level = np.unique(-weights, return_inverse=True)
        highlighted, plain = (np.bincount(level[part], minlength=len(negated)) for part in (truth, ~truth))
        return cls(-negated, highlighted, plain, level)


def auroc(highlighted: Array, plain: Array) -> Array:
    """The chance that a highlighted token is above a plain one, a tie counting half. NaN without both kinds."""
    above = highlighted.cumsum(axis=0) - highlighted / 2
    return divide((above * plain).sum(axis=0), highlighted.sum(axis=0) * plain.sum(axis=0))


def average_precision(highlighted: Array, plain: Array) -> Array:
    """Σ (Rₙ − Rₙ₋₁)·Pₙ over the levels, as in scikit-learn. NaN with no highlight.

    >>> float(average_precision(np.array([1]), np.array([9])))
    0.1
    """
    precision = divide(highlighted.cumsum(axis=0), (highlighted + plain).cumsum(axis=0), undefined=0.0)
    return divide((highlighted * precision).sum(axis=0), highlighted.sum(axis=0))


def f1(hits: Array, picked: Array, highlighted: Array) -> Array:
    """The harmonic mean of precision (hits / picked) and recall (hits / highlighted). NaN with no highlight."""
    return divide(2 * hits, (picked + highlighted) * (highlighted > 0))


def best_threshold(levels: Levels) -> tuple[float, float]:
    """The t at which `map > t` has its best F1, and that F1. NaN for a constant map, or with no highlight."""
    if len(levels.values) < 2 or not levels.highlighted.any():
        return np.nan, np.nan
    picked = (levels.highlighted + levels.plain).cumsum()
    scores = f1(levels.highlighted.cumsum(), picked, levels.highlighted.sum())[:-1]
    best = scores.argmax()
    above, below = levels.values[best : best + 2]
    middle = (above + below) / 2
    return middle if middle < above else below, scores[best]


def roc_curve(levels: Levels) -> Curve:
    """The true positive rate against the false positive rate, from (0, 0) to (1, 1)."""
    if not (levels.highlighted.any() and levels.plain.any()):
        return Curve(np.empty(0), np.empty(0))
    x, y = (np.append(0, counts.cumsum() / counts.sum()) for counts in (levels.plain, levels.highlighted))
    return _thinned(x, y, progress=(x + y) / 2)


def precision_recall_curve(levels: Levels) -> Curve:
    """Precision against recall. It starts at the first level's precision, so its steps enclose average precision."""
    if not levels.highlighted.any():
        return Curve(np.empty(0), np.empty(0))
    hits, picked = levels.highlighted.cumsum(), (levels.highlighted + levels.plain).cumsum()
    recall, precision = np.append(0, hits / hits[-1]), np.append(hits[0] / picked[0], hits / picked)
    return _thinned(recall, precision, progress=(recall + np.append(0, picked / picked[-1])) / 2)


def _thinned(x: Array, y: Array, *, progress: Array) -> Curve:
    """Evenly spaced points, and both ends of every jump. `progress` rises from 0 to 1 along the curve."""
    if len(x) <= CURVE_POINTS:
        return Curve(x, y)
    after = np.searchsorted(progress, np.linspace(0, 1, CURVE_POINTS // 2))
    kept = np.union1d(after, np.maximum(after - 1, 0))
    return Curve(x[kept], y[kept])
