import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from kerasplaus.metrics.bootstrap import Estimate, Resampler
from kerasplaus.metrics.groups import group_difference

coverage = runpy.run_path(Path(__file__).parents[2] / "benchmarks/intervals.py")["coverage"]
RESAMPLER = Resampler(np.arange(100), seed=0)
VALUES = np.random.default_rng(0).normal(size=(2, 100))


@pytest.mark.parametrize(("runs", "seeds"), [(3, 5), (5, 0), (5, 5)])
def test_about_95_in_100_intervals_between_equal_groups_contain_zero(runs, seeds):
    assert 0.92 <= coverage(runs, seeds, trials=300) <= 0.985


def test_runs_that_are_all_alike_leave_the_paired_interval_of_the_data():
    these, those = map(RESAMPLER.mean, VALUES)
    for runs in (1, 4):
        assert group_difference([these] * runs, [those] * runs, seed=0).interval() == pytest.approx(
            (these - those).interval()
        )


def test_with_no_variance_in_the_data_the_interval_is_near_students():
    these, those = ([Estimate(value, np.full(4000, value)) for value in group[:5]] for group in VALUES)
    expected = stats.ttest_ind(*VALUES[:, :5]).confidence_interval()
    assert group_difference(these, those, seed=0).interval() == pytest.approx(list(expected), abs=0.06)
