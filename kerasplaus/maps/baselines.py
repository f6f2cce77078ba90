"""The maps that need no model, and against which any other is judged."""

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.metrics.seeds import generator

BASELINES = ("heuristic", "content_words", "random", "uniform", "other_annotator")  # and, when asked for, word_prior


def blind_maps(texts: Texts, *, seed: int) -> dict[str, Array]:
    """The baselines that look at no context."""
    noise = generator(seed, "random map").random(texts.sentences.size)
    return {"content_words": texts.is_content, "random": noise, "uniform": np.ones(len(noise))}
