"""The erasure map: leave one token out, and see how far the prediction falls (Li and others, 2016)."""

import numpy as np

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps.probe import Probe


def erasure_map(probe: Probe) -> tuple[Array, Figures]:
    """For each token, the fall in confidence without it. A sentence cannot lose its only token, which gets 0."""
    sentences = probe.texts.sentences
    erasable = sentences.spread(sentences.lengths > 1)
    masks = (~np.eye(len(flags), dtype=bool)[flags] for flags in probe.texts.examples.split(erasable))
    weights = np.zeros(sentences.size)
    weights[erasable] = np.concatenate(list(probe.falls("erasure", masks, int(erasable.sum()))))
    return weights, {}
