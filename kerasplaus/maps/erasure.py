"""The erasure map: leave one token out, and see how far the prediction falls (Li and others, 2016)."""

import numpy as np

from kerasplaus.arrays import Array, Numbers
from kerasplaus.maps.probe import Probe


def erasure_map(probe: Probe) -> tuple[Array, Numbers]:
    """For each token, the drop in confidence without it. A sentence cannot lose its only token, which gets 0."""
    sentences = probe.texts.sentences
    erasable = sentences.spread(sentences.lengths > 1)
    masks = (np.flatnonzero(flags)[:, None] != np.arange(len(flags)) for flags in probe.texts.examples.split(erasable))
    weights = np.zeros(sentences.size)
    weights[erasable] = np.concatenate([drops for _, drops in probe.deletions.drops("erasure", masks, erasable.sum())])
    return weights, {}
