"""The maps that need no model, and against which any other is judged."""

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.metrics.seeds import generator
from kerasplaus.study.selection import Selection

BASELINES = ("heuristic", "content_words", "random", "uniform", "other_annotator")


def baseline_maps(selection: Selection, heuristic: Array, *, seed: int) -> dict[str, Array]:
    """Flat maps of the scored tokens, not yet rescaled. Nothing is scored against a truth that contains it."""
    maps = {"heuristic": heuristic[selection.places]} if selection.has_highlights else {}
    maps["content_words"] = selection.tokens.is_content
    maps["random"] = generator(seed, "random map").random(len(heuristic))[selection.places]
    maps["uniform"] = np.ones(len(selection.places))
    if selection.other_annotator is not None:
        maps["other_annotator"] = selection.other_annotator[selection.places]
    return maps
