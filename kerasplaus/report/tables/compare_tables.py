"""The tables of `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kerasplaus.arrays import Numbers
from kerasplaus.report.map_names import set_apart, title, titles
from kerasplaus.report.tables.score_tables import OF_OTHER_PAPERS, added_metrics, intervals_in_words, number_table
from kerasplaus.report.tables.table import DIFFERENCE, Table

_OF_LABELS = ("accuracy", "macro_f1")
_CUTS = "A model's maps are cut as its main map is. Other maps are cut at 0.5, unless --threshold was given."


def compared_metrics(comparison: dict[str, Any]) -> list[str]:
    """The metrics to show, in order. If a run was cut elsewhere than its model cuts, token F1 is there at both."""
    keys = [*_OF_LABELS, "auroc", "average_precision"]
    if any(_has_another_threshold(run["scores"]) for run in comparison["runs"]):
        keys.append("own_token_f1")
    return [*keys, "token_f1", "comprehensiveness", "sufficiency", *added_metrics()]


def _has_another_threshold(scores: Numbers) -> bool:
    return bool(scores.get("own_threshold_chosen")) and scores["own_threshold"] != scores["threshold"]


def thresholds_in_words(comparison: dict[str, Any]) -> str:
    """Where each main map was cut."""
    members = {run["name"]: [run] for run in comparison["runs"]}
    if "groups" in comparison:
        members = {group["name"]: [members[name][0] for name in group["runs"]] for group in comparison["groups"]}

    def of_each(key: str) -> str:
        values = {name: _values(runs, key) for name, runs in members.items()}
        if len(set(values.values())) == 1:
            return next(iter(values.values()))
        return ", ".join(f"{value} for {set_apart(name)}" for name, value in values.items())

    own = f" The own threshold is {of_each('own_threshold')}." if "own_token_f1" in compared_metrics(comparison) else ""
    return f"The main maps are cut at {of_each('threshold')}.{own}"


def _values(runs: Sequence[dict[str, Any]], key: str) -> str:
    """The one value that these runs have, or their range. Older runs, and those with no model, may have none."""
    values = [run["scores"][key] for run in runs if run["scores"].get(key) is not None]
    if not values:
        return "unknown"
    return f"{values[0]:.3g}" if min(values) == max(values) else f"{min(values):.3g} to {max(values):.3g}"


def comparison_tables(comparison: dict[str, Any]) -> list[Table]:
    """The runs or groups side by side, main map minus main map, and then any other map that differs."""
    keys, thresholds = compared_metrics(comparison), thresholds_in_words(comparison)
    paired = all(difference["paired"] for difference in comparison["differences"])
    caption = "A difference is clear only where its 95% interval leaves out zero."
    if "groups" in comparison:
        caption += " The intervals cover both the runs and the data."
    if not paired:
        caption += " Runs that could not be paired have no interval."
    heading = f"Differences from {comparison['differences'][0]['against']}: main map minus main map"
    main, as_differences = main_differences(comparison), {"first": "difference", "spec": DIFFERENCE}
    tables = [
        _side_by_side(comparison, keys, thresholds),
        _table("differences", heading, f"{caption} {thresholds}", main, keys, **as_differences),
        _table("sentence_differences", f"{heading}, by sentence", thresholds, main, OF_OTHER_PAPERS, **as_differences),
    ]
    for number, difference in enumerate(comparison["differences"], 1):
        others = {
            name: numbers
            for name, numbers in difference["maps"].items()
            if numbers != difference["main_map"] and any(numbers.get(key) for key in keys)
        }
        heading = f"{difference['run']} minus {difference['against']}: other maps"
        table = _table(f"other_maps_{number}", heading, _CUTS, others, keys, first="map", spec=DIFFERENCE)
        tables.append(replace(table, titles=titles(comparison["runs"][0]["scores"])))
    return [table for table in tables if table.has_numbers()]


def main_differences(comparison: dict[str, Any]) -> dict[str, Numbers]:
    return {f"{each['run']} minus {each['against']}": each | each["main_map"] for each in comparison["differences"]}


def _side_by_side(comparison: dict[str, Any], keys: Sequence[str], thresholds: str) -> Table:
    runs = {run["name"]: run["scores"] for run in comparison["runs"]}
    if "groups" in comparison:
        rows = {
            f"{group['name']} (n = {len(group['runs'])})": group["mean"]
            | {f"{k}_sd": sd for k, sd in group["sd"].items()}
            for group in comparison["groups"]
        }
        caption = f"Mean ± standard deviation over its runs. {thresholds}"
        return _table("comparison", "Each group's main map", caption, rows, keys, first="group")
    rows, shown = {}, {}
    for name, scores in runs.items():
        main = scores["main_map"]
        row, words = f"{name}: {main}", f"{name}: {title(scores, main)}"
        if scores["model"] and scores.get("map_sources", {}).get(main, "model") == "model":
            row, words = f"{row} of {scores['model']}", f"{words} of {set_apart(scores['model'])}"
        rows[row] = scores["maps"][main] | {k: v for k, v in scores.items() if k.startswith(_OF_LABELS)}
        shown[row] = words
    caption = f"{intervals_in_words(next(iter(runs.values())))} {thresholds}"
    return replace(_table("comparison", "Each run's main map", caption, rows, keys, first="run"), titles=shown)


def _table(
    name: str, heading: str, caption: str, rows: dict[str, Numbers], keys: Sequence[str], **options: str
) -> Table:
    keys = [key for key in keys if any(numbers.get(key) is not None for numbers in rows.values())]
    return number_table(name, heading, caption, rows, keys, **options)
