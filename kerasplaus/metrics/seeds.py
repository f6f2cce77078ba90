"""One seed, and an independent stream of random numbers for each use of it."""

import numpy as np

_USES = ("random map", "ties", "shuffled attention", "bootstrap", "lime", "shap", "runs")


def generator(seed: int, use: str) -> np.random.Generator:
    """Separate streams, so that asking for one more figure changes no other."""
    return np.random.default_rng([seed, _USES.index(use)])
