"""Setting a run of format 1 or 2 beside one of today's, without mixing their definitions.

Those formats kept negative weights and cut every map at 0.5, unless they were told otherwise, and they scored every
word. Their saved maps are enough to work most numbers out again. The others become undefined, and a note says why.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.errors import KerasplausError
from kerasplaus.metrics.bootstrap import with_intervals
from kerasplaus.metrics.scaling import min_max
from kerasplaus.report.scores import USUAL_CUT, MapScores, Scores, sources_of
from kerasplaus.scoring.differences import SavedRun, cuts_of, require_same_task
from kerasplaus.scoring.saved_runs import SavedMaps

_NOT_WORKED_OUT = ("differences", "breakdown", "against_heuristic", "human_better_share")
_NEED_A_CUT = ("token_f1", "span_iou_f1")


def up_to_date(runs: Sequence[SavedRun]) -> tuple[list[SavedRun], list[str]]:
    """The runs, all by one set of definitions, and notes on what that took."""
    todays = [run for run in runs if run.scores["format"] >= 3]
    if not todays:
        return list(runs), []
    updated, notes = [], []
    for run in runs:
        if run.scores["format"] < 3:
            run, said = _worked_out_again(run, todays)
            notes += said
        updated.append(run)
    return updated, notes


def _worked_out_again(run: SavedRun, todays: Sequence[SavedRun]) -> tuple[SavedRun, list[str]]:
    opening, old = f"{run.name} was scored by earlier definitions", run.scores
    scores = cast(Scores, {key: value for key, value in old.items() if key not in _NOT_WORKED_OUT})
    try:
        saved = run.saved
    except KerasplausError as error:
        scores["maps"] = {name: cast(MapScores, {}) for name in old["maps"]}
        note = f"{opening}, and its maps cannot be measured again: {error}. Score it again to compare them."
        return replace(run, scores=scores), [note]

    # What was the default then follows today's runs. What its user chose stays.
    signed = old.get("signed", "keep")
    if signed == "keep" and not any(each.scores["signed"] == "keep" for each in todays):
        signed = "positive"
    at_usual = any(each.scores["threshold_given"] and each.scores["threshold"] == USUAL_CUT for each in todays)
    scores["signed"], scores["threshold_given"] = signed, old["threshold"] != USUAL_CUT or at_usual

    paired = [each for each in todays if _are_paired(run, each)]
    reasons = dict(_lost_maps(old, saved, paired, lifted=signed != old.get("signed", "keep")))
    saved, changed = _without_negatives(saved) if signed != old.get("signed", "keep") else (saved, [])
    undefined = {name: np.full(len(saved.texts), name in reasons) for name in saved.maps}
    effects = {name: each for name, each in saved.effects.items() if name not in (*reasons, *changed)}
    saved = replace(saved, judged=_judged(saved, paired), undefined=undefined, effects=effects)
    notes = [f"{opening}, so its numbers were worked out again from its maps."]
    notes += [f"In {run.name}, {name} is left out: {reason}. Score it again." for name, reason in reasons.items()]
    if stale := [name for name in changed if name in run.saved.effects]:
        notes.append(f"In {run.name}, the faithfulness of {', '.join(stale)} is left out: that needs the model.")

    again, cuts = replace(run, scores=scores, maps=saved), cuts_of(scores)
    uncut = [
        name for name, source in cuts.sources.items() if source == "model" and (cuts.given, cuts.own) == (None, None)
    ]
    if uncut:
        notes.append(
            f"In {run.name}, the F1 of {', '.join(uncut)} is left out: its model's threshold was not recorded."
        )
        again.left_out = dict.fromkeys(uncut, _NEED_A_CUT)
    scores["threshold"] = cuts.threshold(scores["main_map"])
    scores["maps"] = {
        name: cast(MapScores, with_intervals(estimates) | {"threshold": cuts.threshold(name)})
        for name, estimates in again.resampled(saved.judged).by_map.items()
    }
    return again, notes


def _lost_maps(old: Scores, saved: SavedMaps, paired: Sequence[SavedRun], *, lifted: bool) -> Iterator[tuple[str, str]]:
    """The maps that cannot be measured as today, each with the reason."""
    notes = " ".join(old.get("notes", []))
    same_model = any(all(each.scores.get(key) == old.get(key) for key in ("model", "model_sha256")) for each in paired)
    for name, source in sources_of(old).items():
        if source == "model" and old.get("deterministic") is False:
            yield name, "its model answers at random"
        elif source == "model" and "were cut off" in notes and not same_model:
            yield name, "the run did not record which words its model cut off"
        elif old["maps"][name].get("completeness_error", {}).get("max", 0) > 0.05:
            yield name, "the run did not record which examples' weights do not add up"
        elif name == "word_prior" and "in the --prior data too" in notes:
            yield name, "it has seen highlights that are scored"
        elif lifted and name not in saved.values and name in ("gradient", "integrated_gradients", "erasure"):
            yield name, "the run did not record its signs"


def _without_negatives(saved: SavedMaps) -> tuple[SavedMaps, list[str]]:
    """The maps as `--signed positive` rescales them, and the names of those that this changes."""
    sentences = saved.texts.sentences
    clipped = {name: min_max(values.clip(0), sentences) for name, values in saved.values.items() if (values < 0).any()}
    return replace(saved, maps=saved.maps | clipped), list(clipped)


def _judged(saved: SavedMaps, paired: Sequence[SavedRun]) -> Array:
    """Today's runs on the same data know which words were read and annotated."""
    return np.logical_and.reduce([saved.judged, *(each.saved.judged for each in paired)])


def _are_paired(one: SavedRun, other: SavedRun) -> bool:
    with suppress(KerasplausError):
        require_same_task([one, other])
        return True
    return False
