"""The tables of `compare`."""

from typing import Any

from kerasplaus.arrays import Figures
from kerasplaus.report.tables.scores import HEADLINE, figure_table, intervals_in_words
from kerasplaus.report.tables.table import DIFFERENCE, Table

MAP_FIGURES = (*HEADLINE, "comprehensiveness", "sufficiency")
FIGURES = ("accuracy", "macro_f1", *MAP_FIGURES)


def comparison_tables(comparison: dict[str, Any]) -> list[Table]:
    """The runs or groups side by side, main map minus main map, and then any other map that differs."""
    paired = all(difference["paired"] for difference in comparison["differences"])
    caption = "A difference is clear only where its 95% interval leaves out zero."
    caption += " The intervals cover both the runs and the data." * ("groups" in comparison)
    caption += " Runs that could not be paired have no interval." * (not paired)
    title = f"Differences from {comparison['differences'][0]['against']}: main map minus main map"
    tables = [
        _side_by_side(comparison),
        _table("differences", title, caption, main_differences(comparison), first="difference", spec=DIFFERENCE),
    ]
    for number, difference in enumerate(comparison["differences"], 1):
        others = {
            name: figures
            for name, figures in difference["maps"].items()
            if figures != difference["main_map"] and any(figures.get(key) for key in MAP_FIGURES)
        }
        title = f"{difference['run']} minus {difference['against']}: other maps"
        tables.append(_table(f"other_maps_{number}", title, "", others, first="map", spec=DIFFERENCE))
    return [table for table in tables if table.has_figures()]


def main_differences(comparison: dict[str, Any]) -> dict[str, Figures]:
    return {f"{each['run']} minus {each['against']}": each | each["main_map"] for each in comparison["differences"]}


def _side_by_side(comparison: dict[str, Any]) -> Table:
    runs = {run["name"]: run["scores"] for run in comparison["runs"]}
    if "groups" in comparison:
        rows = {
            f"{group['name']} (n = {len(group['runs'])})": group["mean"]
            | {f"{k}_sd": sd for k, sd in group["sd"].items()}
            for group in comparison["groups"]
        }
        return _table(
            "comparison", "Each group's main map", "Mean ± standard deviation over its runs.", rows, first="group"
        )
    rows = {
        f"{name}: {_main_map(scores)}": scores["maps"][scores["main_map"]]
        | {k: v for k, v in scores.items() if k.startswith(FIGURES[:2])}
        for name, scores in runs.items()
    }
    return _table("comparison", "Each run's main map", intervals_in_words(next(iter(runs.values()))), rows, first="run")


def _main_map(scores: dict[str, Any]) -> str:
    of_model = scores["model"] and scores.get("map_sources", {}).get(scores["main_map"], "model") == "model"
    return f"{scores['main_map']} of {scores['model']}" if of_model else scores["main_map"]


def _table(name: str, title: str, caption: str, rows: dict[str, Figures], **options: str) -> Table:
    keys = [key for key in FIGURES if any(figures.get(key) is not None for figures in rows.values())]
    return figure_table(name, title, caption, rows, keys, **options)
