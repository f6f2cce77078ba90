"""How often the interval between two groups of runs from one distribution contains zero. It should be 95 %.

    python benchmarks/intervals.py

A run's score on an example is the example's difficulty, plus the run's own level, plus noise. "Seeds" is the standard
deviation of those levels, in standard errors of a run's noise.
"""

import numpy as np

from kerasplaus.metrics.bootstrap import Estimate, Resampler
from kerasplaus.metrics.groups import group_difference

EXAMPLES = 200


def coverage(runs: int, seeds: float, trials: int) -> float:
    random, resampler, hits = np.random.default_rng(runs), Resampler(np.arange(EXAMPLES), seed=0), 0
    times = resampler.times_drawn.T / EXAMPLES
    for trial in range(trials):
        levels = random.normal(0, seeds / np.sqrt(EXAMPLES), (2 * runs, 1))
        scores = random.normal(size=EXAMPLES) + levels + random.normal(size=(2 * runs, EXAMPLES))
        estimates = [Estimate.of(means) for means in scores @ times]
        low, high = group_difference(estimates[:runs], estimates[runs:], seed=trial).interval() or (1, 1)
        hits += low <= 0 <= high
    return hits / trials


if __name__ == "__main__":
    print("| Runs a group | Seeds: 0 | Seeds: 1 | Seeds: 5 |\n|---:|---:|---:|---:|")
    for runs in (1, 2, 3, 5, 10):
        print(f"| {runs} | {' | '.join(f'{coverage(runs, seeds, 1000):.1%}' for seeds in (0, 1, 5))} |")
