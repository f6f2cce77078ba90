"""The erasure map: leave one token out, and see how far the prediction falls (Li and others, 2016)."""

import numpy as np

from kerasplaus.arrays import Array, Numbers
from kerasplaus.maps.probe import Probe


def erasure_map(probe: Probe) -> tuple[Array, Numbers]:
    """For each token, the drop in confidence without it. A sentence cannot lose its only token, which gets 0."""
    owner = probe.texts.examples.owner
    return probe.confidence[owner] - probe.without_each_token[np.arange(len(owner)), probe.column[owner]], {}
