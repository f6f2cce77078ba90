"""The difference between two saved runs.

Two intervals can overlap although one run beats the other on nearly every resample. So both runs are measured again
on the same resamples, and the interval is that of the difference.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kerasplaus.arrays import Figures
from kerasplaus.errors import KerasplausError
from kerasplaus.metrics.bootstrap import Estimate, Resampler, differences
from kerasplaus.metrics.classification import classify
from kerasplaus.study.agreement import measure_maps
from kerasplaus.study.result import Scores
from kerasplaus.study.saved_runs import MAPS_FILE, SCORES_FILE, SavedMaps, read_maps, task_of

Estimates = dict[str, Estimate]


@dataclass
class Run:
    """A saved run. Its maps are read, and its figures resampled, on first use."""

    name: str
    folder: Path
    scores: Scores
    seed: int

    @cached_property
    def maps(self) -> SavedMaps:
        try:
            return read_maps(self.folder, task_of(self.scores))
        except KerasplausError as error:
            raise KerasplausError(f"in {self.name}, {error}") from error

    @cached_property
    def resampled(self) -> tuple[Estimates, dict[str, Estimates]]:
        """The figures of the labels, and those of each map."""
        saved, threshold = self.maps, self.scores["threshold"]
        labelling, _ = classify(
            saved.gold, saved.predicted, saved.groups, classes=len(task_of(self.scores).labels), seed=self.seed
        )
        resampler = Resampler(saved.groups[saved.scored], seed=self.seed)
        found = measure_maps(
            saved.truth, saved.maps, saved.effects, saved.texts, threshold=threshold, resampler=resampler
        )
        by_map = {name: agreement.estimates for name, agreement in found.items()}

        recorded, recorded_by_map = self.recorded
        if by_map.keys() != recorded_by_map.keys() or not (
            _agree(labelling, recorded) and all(_agree(by_map[name], recorded_by_map[name]) for name in by_map)
        ):
            raise KerasplausError(f"in {self.name}, {MAPS_FILE} does not give the figures of {SCORES_FILE}")
        return labelling, by_map

    @property
    def recorded(self) -> tuple[Estimates, dict[str, Estimates]]:
        """The same figures as `scores.json` has them, with no resamples."""
        return _headlines(self.scores), {name: _headlines(scores) for name, scores in self.scores["maps"].items()}


def subtract(run: Run, first: Run) -> tuple[Figures, list[str]]:
    """`run` minus `first`, and notes on what to make of it."""
    notes, paired = [], True
    try:
        _require_same_task(run, first)
        (labelling, by_map), (first_labelling, first_by_map) = run.resampled, first.resampled
    except KerasplausError as error:
        (labelling, by_map), (first_labelling, first_by_map), paired = run.recorded, first.recorded, False
        notes.append(f"{run.name} cannot be paired with {first.name}: {error}. Their differences have no intervals.")
    if run.scores["threshold"] != first.scores["threshold"]:
        notes.append(
            f"The F1 figures of {run.name} are at threshold {run.scores['threshold']:g}, "
            f"and those of {first.name} at {first.scores['threshold']:g}."
        )
    return {
        "run": run.name,
        "against": first.name,
        "paired": paired,
        **differences(labelling, first_labelling),
        "maps": {name: differences(by_map[name], first_by_map[name]) for name in by_map if name in first_by_map},
    }, notes


def _require_same_task(run: Run, first: Run) -> None:
    if run.scores["data_sha256"] != first.scores["data_sha256"]:
        raise KerasplausError("they were scored on different data")
    if not np.array_equal(run.maps.scored, first.maps.scored):
        raise KerasplausError("they scored different pairs of the data")
    if not np.array_equal(run.maps.truth, first.maps.truth):
        raise KerasplausError("they were scored against different truths")


def _headlines(scores: Mapping[str, object]) -> Estimates:
    return {
        name: Estimate.alone(value if isinstance(value, int | float) else None)
        for name, value in scores.items()
        if f"{name}_interval" in scores
    }


def _agree(these: Estimates, those: Estimates) -> bool:
    return these.keys() == those.keys() and all(
        np.isclose(these[name].value, those[name].value, rtol=0, atol=1e-9, equal_nan=True) for name in these
    )
