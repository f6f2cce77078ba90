"""LIME (Ribeiro and others, 2016): a linear model of the confidence, fitted to copies with words deleted at random."""

import numpy as np

from kerasplaus.arrays import Array, Numbers
from kerasplaus.maps.probe import Probe
from kerasplaus.maps.samples import samples_for

KERNEL_WIDTH = 25
RIDGE = 1.0


def lime_map(probe: Probe, random: np.random.Generator) -> tuple[Array, Numbers]:
    """The sampling, the kernel and the ridge regression are those of the `lime` package for text, by position."""
    counts = samples_for(probe.texts, probe.samples)
    masks = (
        sample_masks(size, count, random) for size, count in zip(probe.texts.examples.lengths, counts, strict=True)
    )
    found = probe.deletions.drops("lime", masks, int(counts.sum()))
    weights = [fit_lime(kept, -drops) for kept, drops in found]
    return np.concatenate(weights), {"samples": int(counts.max())}


def sample_masks(tokens: int, samples: int, random: np.random.Generator) -> Array:
    """(samples, tokens), true where a copy keeps a token. The first keeps all, and each other loses from 1 to all."""
    deleted = np.append(0, random.integers(1, tokens + 1, samples - 1))
    kept = np.arange(tokens) >= deleted[:, None]
    return random.permuted(kept, axis=1, out=kept)


def fit_lime(kept: Array, values: Array) -> Array:
    """Each token's coefficient in a ridge regression of the copies' values, in which the fuller copies count more.

    A copy with k of n tokens lies at d = 100·(1 − √(k/n)) from the whole, and weighs √exp(−d²/25²).
    """
    from sklearn.linear_model import Ridge  # slow to import

    distances = 100 * (1 - np.sqrt(kept.mean(axis=1)))
    closeness = np.sqrt(np.exp(-((distances / KERNEL_WIDTH) ** 2)))
    return Ridge(RIDGE, copy_X=False).fit(kept.astype(float), values, sample_weight=closeness).coef_
