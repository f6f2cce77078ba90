"""The difference between two groups of runs, with an interval that covers both the seeds and the data."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from kerasplaus.metrics.bootstrap import Estimate
from kerasplaus.metrics.seeds import generator


def group_difference(these: Sequence[Estimate], those: Sequence[Estimate], *, seed: int) -> Estimate:
    """The mean of these runs minus that of those. All must have been measured on the same resamples of the data.

    Each draw resamples the runs and the data together (Sellam and others, 2022). Two corrections keep the interval
    near 95 % with a handful of runs:

    - The runs' part is widened from their plug-in spread to Student's t, by √(n / (n − 1))·t / z.
    - What is peculiar to one run on one example shows in both parts, so it is taken out of the data's.

    With one run in each group this is their paired difference.
    """
    value = float(np.mean([run.value for run in these]) - np.mean([run.value for run in those]))
    sizes = {len(run.draws) for run in (*these, *those)}
    if len(sizes) > 1 or 0 in sizes or not np.isfinite(value):
        return Estimate.alone(value)
    draws = [np.array([run.draws for run in group]) for group in (these, those)]  # (runs, resamples)
    by_data = draws[0].mean(axis=0) - draws[1].mean(axis=0)
    defined, freedom = np.isfinite(by_data), len(these) + len(those) - 2
    if not freedom or not defined.any():
        return Estimate(value, by_data)

    random, by_runs, peculiar = generator(seed, "runs"), np.zeros(len(by_data)), 0.0
    for sign, group, each in zip((1, -1), (these, those), draws, strict=True):
        if (n := len(group)) > 1:
            values = np.array([run.value for run in group])
            widening = np.sqrt(n / (n - 1)) * special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
            by_runs += sign * widening * (random.choice(values, (len(by_data), n)).mean(axis=1) - values.mean())
            peculiar += (each - each.mean(axis=0))[:, defined].var(axis=1).sum() / (n * (n - 1))
    variance = by_data[defined].var()
    shared = np.sqrt(max(1 - peculiar / variance, 0)) if variance else 0.0
    return Estimate(value, value + shared * (by_data - value) + by_runs)
