"""Bootstrap intervals. Premises are resampled, not pairs, because pairs that share a premise are not independent."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kerasplaus.arrays import Array, Numbers, divide, number_or_none
from kerasplaus.metrics.seeds import generator

RESAMPLES = 1000
_CHUNK_CELLS = 4_000_000


@dataclass(frozen=True)
class Estimate:
    """A number on the data itself, and on each resample. NaN means undefined.

    The difference of two estimates from the same resamples is a paired difference.
    """

    value: float
    draws: Array

    @classmethod
    def of(cls, columns: Array) -> "Estimate":
        """From a number for each column of `Resampler.totals`."""
        return cls(float(columns[0]), columns[1:])

    @classmethod
    def alone(cls, value: float | None = None) -> "Estimate":
        """A number that has no interval."""
        return cls(np.nan if value is None else value, np.empty(0))

    def __sub__(self, other: "Estimate") -> "Estimate":
        if len(self.draws) != len(other.draws):  # one of them has no interval
            return Estimate.alone(self.value - other.value)
        return Estimate(self.value - other.value, self.draws - other.draws)

    def interval(self) -> list[float] | None:
        """The central 95 % of the resamples on which the number is defined."""
        defined = self.draws[np.isfinite(self.draws)]
        return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) and np.isfinite(self.value) else None


def with_intervals(estimates: dict[str, Estimate]) -> Numbers:
    """`name` and `name_interval` for each estimate."""
    scores: Numbers = {}
    for name, estimate in estimates.items():
        scores[name], scores[f"{name}_interval"] = number_or_none(estimate.value), estimate.interval()
    return scores


def differences(these: dict[str, Estimate], those: dict[str, Estimate]) -> Numbers:
    """These minus those, with paired intervals, for the numbers that both have."""
    return with_intervals({name: these[name] - those[name] for name in these if name in those})


class Resampler:
    """One fixed set of resamples of the premises. `groups` is as in `Texts`.

    Every metric here is a function of sums over examples. So a resample needs no copy of the data, only the number of
    times that it drew each premise, and all resamples together are one matrix product.
    """

    def __init__(self, groups: Array, *, seed: int, resamples: int = RESAMPLES) -> None:
        distinct, self.group_of_example = np.unique(groups, return_inverse=True)
        count, random = len(distinct), generator(seed, "bootstrap")
        # Row 0 is the data itself. A single premise can show no variation, so it gets no resamples.
        self.times_drawn = np.ones((1 + resamples * (count > 1), count), np.uint8)
        for row in self.times_drawn[1:]:
            row[:] = np.bincount(random.integers(count, size=count), minlength=count)

    def totals(self, example: Array, cell: Array, cells: int, values: Array | None = None) -> Array:
        """(cells, 1 + resamples): item i, of `example[i]`, adds `values[i]`, or else 1, to row `cell[i]`."""
        rows, premises = self.times_drawn.shape
        values = np.ones(len(cell)) if values is None else values.astype(np.float64)
        table = sparse.csr_array((values, (cell, self.group_of_example[example])), shape=(cells, premises))
        step = max(_CHUNK_CELLS // premises, 1)
        chunks = (self.times_drawn[start : start + step].T for start in range(0, rows, step))
        return np.hstack([table @ chunk.astype(np.float64, order="C") for chunk in chunks])

    def means(self, values: Array) -> Array:
        """The mean of the values that are not NaN, for each column. `values` has a row for each example."""
        defined = ~np.isnan(values)
        example = np.nonzero(defined)[0]
        addends = np.concatenate([values[defined], np.ones(len(example))])
        total, count = self.totals(np.tile(example, 2), np.repeat([0, 1], len(example)), 2, addends)
        return divide(total, count)

    def mean(self, values: Array) -> Estimate:
        return Estimate.of(self.means(values))
