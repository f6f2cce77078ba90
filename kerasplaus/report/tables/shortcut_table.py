"""The table "What the model leans on": the words that move its answer where nobody marks them."""

from kerasplaus.report.map_names import title
from kerasplaus.report.scores import Scores
from kerasplaus.report.tables.table import COUNT, Column, Table

NOISE = "The model answers at random, so these numbers may be only noise. "


def shortcuts_table(scores: Scores) -> Table:
    """It has no rows unless erasure has run."""
    rows = scores.get("shortcuts", [])
    marks = "highlights" if scores["human"] else "map's spans"
    caption = NOISE if scores["deterministic"] is False else ""
    caption += (
        f"The effect is a cautious estimate, in log-odds, of how far one occurrence outside the {marks} pushes "
        "towards the label. Highlighted and shown are the shares of a word's occurrences in the highlights, and in "
        f"the spans of the main map ({title(scores, scores['main_map'])}). A word is hidden if its effect is large "
        "and both mostly miss it."
    )
    columns = [Column("word"), Column("count", COUNT), Column("effect", ".2f"), Column("label")]
    columns += [Column("highlighted", ".0%"), Column("shown", ".0%"), Column("hidden")]
    keys = ("word", "count", "effect", "label", "highlighted", "shown")
    cells = [[*(row[key] for key in keys), "yes" if row["hidden"] else "no"] for row in rows]
    return Table("shortcuts", "What the model leans on", caption, columns, cells)
