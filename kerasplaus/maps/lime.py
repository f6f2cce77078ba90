"""LIME (Ribeiro and others, 2016): a linear model of the confidence, fitted to copies with words deleted at random."""

from itertools import tee

import numpy as np

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps.probe import Probe
from kerasplaus.metrics.seeds import generator

KERNEL_WIDTH = 25


def lime_map(probe: Probe) -> tuple[Array, Figures]:
    """The sampling, the kernel and the ridge regression are those of the `lime` package for text, by position."""
    random = generator(probe.seed, "lime")
    asked, masks = tee(sample_masks(size, probe.samples, random) for size in probe.texts.examples.lengths)
    falls = probe.falls("lime", asked, probe.samples * len(probe.texts))
    weights = [fit_lime(kept, -each) for each, kept in zip(falls, masks, strict=True)]
    return np.concatenate(weights), {"samples": probe.samples}


def sample_masks(tokens: int, samples: int, random: np.random.Generator) -> Array:
    """(samples, tokens). The first keeps every token, and each other one loses from 1 to all of them."""
    deleted = np.append(0, random.integers(1, tokens + 1, samples - 1))
    return random.permuted(np.arange(tokens) >= deleted[:, None], axis=1)


def fit_lime(kept: Array, values: Array) -> Array:
    """A copy with k of n tokens lies at d = 100·(1 − √(k/n)) from the whole, and weighs √exp(−d²/25²)."""
    from sklearn.linear_model import Ridge  # slow to import

    distances = 100 * (1 - np.sqrt(kept.mean(axis=1)))
    closeness = np.sqrt(np.exp(-((distances / KERNEL_WIDTH) ** 2)))
    return Ridge(alpha=1.0).fit(kept.astype(np.float64), values, sample_weight=closeness).coef_
