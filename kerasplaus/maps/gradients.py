"""Maps from gradients: gradient times input, and integrated gradients (Sundararajan and others, 2017).

Each token's word vector xᵢ is multiplied by a gate gᵢ, and F is the probability of the predicted class. Since
∂F/∂gᵢ = xᵢᵀ·∂F/∂xᵢ, one derivative gives both maps:

    gradient times input = ∂F/∂gᵢ at g = 1          integrated gradients = ∫₀¹ ∂F/∂gᵢ dg, all gates moving together

A positive weight supports the predicted class, and a negative one speaks against it.
"""

import numpy as np

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps.probe import Probe
from kerasplaus.progress import progress

POINTS = (8, 24, 72)
TOLERANCE = 0.01


def gradient_map(probe: Probe) -> tuple[Array, Figures]:
    """Gradient times input."""
    return _gradients(probe, "gradient", np.arange(len(probe.texts)), np.ones(1), np.ones(1))[0], {}


def integrated_gradients_map(
    probe: Probe, *, points: tuple[int, ...] = POINTS, tolerance: float = TOLERANCE
) -> tuple[Array, Figures]:
    """Integrated gradients from zero vectors, and their completeness error.

    An example's weights should add up to F(its words) − F(zero vectors), and the error is how far they miss, in
    probability. The integral is a Gauss-Legendre sum over `points[0]` points. An example whose error is above
    `tolerance` is done again with the next number in `points`, and may still be above it after the last.
    """
    texts, pending = probe.texts, np.arange(len(probe.texts))
    rise = probe.confidence - _gradients(probe, "integrated gradients, baseline", pending, np.zeros(1), np.ones(1))[1]

    weights, errors = np.zeros(texts.sentences.size), np.zeros(len(texts))
    for count in points:
        nodes, shares = np.polynomial.legendre.leggauss(count)  # on [-1, 1]
        integral, _ = _gradients(probe, f"integrated gradients, {count} points", pending, (nodes + 1) / 2, shares / 2)
        weights[texts.examples.tokens_of(pending)] = integral
        errors[pending] = np.abs(texts.examples.sum(weights) - rise)[pending]
        if not len(pending := pending[errors[pending] > tolerance]):
            break
    return weights, {"completeness_error": {"mean": float(errors.mean()), "max": float(errors.max())}}


def _gradients(probe: Probe, title: str, examples: Array, gates: Array, shares: Array) -> tuple[Array, Array]:
    """`Classifier.gradients` of these examples, a part at a time. A pass forward and back costs about three."""
    probe.announce(title, passes := len(examples) * len(gates))
    work = 3 * len(gates) * probe.texts.examples.lengths[examples].cumsum() // probe.classifier.tokens_at_once
    parts = []
    with progress(title, passes, "passes") as advance:
        for part in np.split(examples, np.flatnonzero(np.diff(work)) + 1):
            parts.append(probe.classifier.gradients(probe.texts.take(part), probe.classes[part], gates, shares))
            advance(len(part) * len(gates))
    slopes, values = map(np.concatenate, zip(*parts, strict=True))
    return slopes, values
