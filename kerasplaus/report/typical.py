"""The one example that a report draws."""

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.report.result import Result

_NEAR = 0.01  # agreements that differ by no more than this are equally typical


def typical_example(result: Result) -> int:
    """The number of a scored example with the median agreement: the shortest, if several are as near.

    Length comes second because short texts are easier, and the best of them would flatter the map.
    """
    candidates = _with_agreement(result)
    if len(candidates):
        agreement = result.agreement[candidates]
        candidates = candidates[abs(agreement - np.quantile(agreement, 0.5, method="lower")) <= _NEAR]
    else:
        candidates = np.flatnonzero(result.scored)
    return int(candidates[result.texts.examples.lengths[candidates].argmin()])


def how_typical(result: Result) -> str:
    """A caption for the typical example, with the numbers by which to judge it."""
    ranked = _with_agreement(result)
    if not len(ranked):
        return "No scored example has an agreement, so this is just the shortest."
    return (
        f"Its agreement is {result.agreement[typical_example(result)]:.2f}, and the median of the scored examples "
        f"is {np.median(result.agreement[ranked]):.2f}. It is the shortest of those in the middle."
    )


def _with_agreement(result: Result) -> Array:
    return np.flatnonzero(result.scored & np.isfinite(result.agreement))
