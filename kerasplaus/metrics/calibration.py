"""Whether a model is right as often as it is sure."""

import numpy as np
from scipy import optimize, special

from kerasplaus.arrays import Array

BINS = 15


def calibration_error(gold: Array, probabilities: Array) -> float:
    """The expected calibration error (Guo and others, 2017): Σ_b (n_b / n)·|accuracy_b − confidence_b|.

    The confidence is the largest probability, in 15 bins of equal width. NaN with no example.

    >>> round(calibration_error(np.array([0, 1]), np.array([[0.9, 0.1], [0.9, 0.1]])), 3)
    0.4
    """
    confidence, right = probabilities.max(axis=1).astype(np.float64), probabilities.argmax(axis=1) == gold
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidence)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(gold)) if len(gold) else np.nan


def best_temperature(gold: Array, probabilities: Array) -> float:
    """The T that makes softmax(log p / T) likeliest on the gold labels.

    A prior of log T ~ N(0, ½²) keeps a handful of examples, all right or all wrong, from driving it to an extreme.
    """
    logits = np.log(probabilities.astype(np.float64) + 1e-30)

    def cost(log_t: float) -> float:
        return 2 * log_t**2 - special.log_softmax(logits / np.exp(log_t), axis=1)[np.arange(len(gold)), gold].sum()

    return float(np.exp(optimize.minimize_scalar(cost, bounds=(-3, 3), method="bounded").x))
