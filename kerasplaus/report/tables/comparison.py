"""The tables of `compare`."""

from typing import Any

from kerasplaus.report.tables.scores import HEADLINE, figure_table, intervals_in_words
from kerasplaus.report.tables.table import DIFFERENCE, Table

_CLASSIFICATION = ("accuracy", "macro_f1")
_MAP_FIGURES = (*HEADLINE, "comprehensiveness", "sufficiency")


def comparison_tables(comparison: dict[str, Any]) -> list[Table]:
    """The runs side by side, then each later run minus the first."""
    runs = {run["name"]: run["scores"] for run in comparison["runs"]}
    main_maps = {f"{name}: {scores['main_map']}": scores["maps"][scores["main_map"]] for name, scores in runs.items()}
    tables = [
        figure_table("classification", "Classification", "", runs, _CLASSIFICATION, first="run"),
        figure_table(
            "maps",
            "Each run's main map",
            intervals_in_words(comparison["runs"][0]["scores"]),
            main_maps,
            _MAP_FIGURES,
            first="run",
        ),
    ]
    for difference in comparison["differences"]:
        title = f"{difference['run']} minus {difference['against']}"
        caption = (
            "The intervals are paired. A difference is clear only where its interval leaves out zero."
            if difference["paired"]
            else "These runs could not be paired, so their differences have no intervals."
        )
        model = {"the model": difference}
        tables += [
            figure_table("model_change", f"{title}: labels", "", model, _CLASSIFICATION, first="", spec=DIFFERENCE),
            figure_table("map_change", f"{title}: maps", caption, difference["maps"], _MAP_FIGURES, spec=DIFFERENCE),
        ]
    return [table for table in tables if table.has_figures()]
