"""Maps from gradients: gradient times input, and integrated gradients (Sundararajan and others, 2017).

Each token's word vector xᵢ is multiplied by a gate gᵢ, and F is the probability of the predicted class. Since
∂F/∂gᵢ = xᵢᵀ·∂F/∂xᵢ, one derivative gives both maps:

    gradient times input = ∂F/∂gᵢ at g = 1          integrated gradients = ∫₀¹ ∂F/∂gᵢ dg, all gates moving together

A positive weight supports the predicted class, and a negative one speaks against it.
"""

import numpy as np

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps.probe import Probe

POINTS = (8, 24, 72)
TOLERANCE = 0.01


def gradient_map(probe: Probe) -> tuple[Array, Figures]:
    """Gradient times input."""
    return probe.classifier.gradients(probe.texts, probe.classes, np.ones(1), np.ones(1))[0], {}


def integrated_gradients_map(
    probe: Probe, *, points: tuple[int, ...] = POINTS, tolerance: float = TOLERANCE
) -> tuple[Array, Figures]:
    """Integrated gradients from zero vectors, and their completeness error.

    An example's weights should add up to F(its words) − F(zero vectors), and the error is how far they miss, in
    probability. The integral is a Gauss-Legendre sum over `points[0]` points. An example whose error is above
    `tolerance` is done again with the next number in `points`, and may still be above it after the last.
    """
    texts, gradients = probe.texts, probe.classifier.gradients
    rise = probe.confidence - gradients(texts, probe.classes, np.zeros(1), np.ones(1))[1]

    weights, errors = np.zeros(texts.sentences.size), np.zeros(len(texts))
    pending = np.arange(len(texts))
    for count in points:
        part = texts.take(pending)
        nodes, shares = np.polynomial.legendre.leggauss(count)  # on [-1, 1]
        integral, _ = gradients(part, probe.classes[pending], (nodes + 1) / 2, shares / 2)
        weights[texts.examples.tokens_of(pending)] = integral
        errors[pending] = np.abs(part.examples.sum(integral) - rise[pending])
        if not len(pending := pending[errors[pending] > tolerance]):
            break
    return weights, {"completeness_error": {"mean": float(errors.mean()), "max": float(errors.max())}}
