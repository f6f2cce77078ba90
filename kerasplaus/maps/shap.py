"""KernelSHAP (Lundberg and Lee, 2017): each token's Shapley value, where to leave a token out is to delete it."""

from itertools import combinations, tee

import numpy as np
from scipy.special import comb

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps.probe import Probe
from kerasplaus.metrics.seeds import generator


def shap_map(probe: Probe) -> tuple[Array, Figures]:
    """An example's weights add up to its confidence minus that with every word deleted.

    They are exact if the samples are enough for all 2ⁿ subsets of its n tokens.
    """
    random, sizes = generator(probe.seed, "shap"), probe.texts.examples.lengths.tolist()
    asked, plans = tee(_coalitions(size, probe.samples, random) for size in sizes)
    passes = sum(min(2**size, probe.samples) for size in sizes)
    falls = probe.falls("shap", (kept for kept, _ in asked), passes)
    weights = [_solve(*plan, each) for each, plan in zip(falls, plans, strict=True)]
    return np.concatenate(weights), {"samples": probe.samples}


def _coalitions(n: int, samples: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Flags of the tokens kept, the empty set first, and each set's weight in the regression.

    The Shapley kernel gives all sets of s tokens together the weight 1 / (s·(n − s)). The smallest and largest sizes
    are listed in full while their share of the samples allows. The rest are drawn, each beside its complement.
    """
    mass = {size: (1 if 2 * size == n else 2) / (size * (n - size)) for size in range(1, n // 2 + 1)}
    halves, weights, left = [np.zeros((0, n), bool)], [np.zeros(0)], (samples - 1) // 2
    for size in list(mass):
        count = comb(n - (2 * size == n), size, exact=True)  # of the middle size, half are the others' complements
        if 2**n > samples and count > left * mass[size] / sum(mass.values()):
            break
        halves.append(np.zeros((count, n), bool))
        np.put_along_axis(halves[-1], np.array(list(combinations(range(n - (2 * size == n)), size))), True, axis=1)
        weights.append(np.full(count, mass.pop(size) / count))
        left -= count
    if mass and left > 0:
        sizes = random.choice(list(mass), left, p=np.array(list(mass.values())) / sum(mass.values()))
        halves.append(random.permuted(np.arange(n) < sizes[:, None], axis=1))
        weights.append(np.full(left, sum(mass.values()) / left))
    half = np.concatenate(halves)
    return np.concatenate([np.zeros((1, n), bool), half, ~half]), np.concatenate([[0.0], *weights, *weights])


def _solve(kept: Array, weights: Array, falls: Array) -> Array:
    """Weighted least squares under the constraint Σφ = Δ. With φ = Δ/n + u, the u of least norm sums to 0."""
    whole, share, root = falls[0], kept.mean(axis=1), np.sqrt(weights)
    gains = whole - falls - share * whole
    deviations = np.linalg.lstsq(root[:, None] * (kept - share[:, None]), root * gains, rcond=1e-10)[0]
    return whole / kept.shape[1] + deviations - deviations.mean()
