"""What the model leans on: the words that move its answer although nobody marks them.

A shortcut is seen often, and pushes towards the same label each time. A word that matters through its context pushes
now one way and now another, and a rare word can push hard once by chance. So a word's effect is its mean push, shrunk
towards zero unless that mean stands well clear of its standard error.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from kerasplaus.arrays import Array, Numbers, divide
from kerasplaus.data.batches import in_parts
from kerasplaus.maps.deletions import POOL
from kerasplaus.maps.probe import Probe

LISTED = 20
LARGE = 0.5  # in log-odds; docs/metrics.md says how it was chosen
_EXTRA_OCCURRENCES = 5  # every word counts as seen this many more times, with no push
_STANDARD_ERRORS = 3  # a mean this far from zero keeps half its size
_SUREST = 1e-6  # float32 cannot tell a probability much nearer to 1 from 1


@dataclass(frozen=True)
class Shortcuts:
    table: list[Numbers]
    hides_reasons: bool


def find_shortcuts(probe: Probe, highlighted: Array | None, shown: Array) -> Shortcuts:
    """The words with the most effect where they are not marked, and whether the map hides any with a large one.

    Args:
        probe: the model and the examples, on which erasure has run.
        highlighted: a flag for each token that people marked, or None if the data has no highlights.
        shown: a flag for each token in the spans of the main map.
    """
    texts = probe.texts
    before = probe.probabilities[texts.examples.owner].astype(float)
    pushes = _log_odds(before) - _log_odds(_without_each_token(probe, before))  # (tokens, labels)
    counts = np.bincount(texts.codes, minlength=len(texts.words))
    marked = shown if highlighted is None else highlighted
    effects, labels = _effects(probe, np.where(marked[:, None], 0.0, pushes), counts)
    unseen_effects, _ = _effects(probe, np.where((marked | shown)[:, None], 0.0, pushes), counts)

    share_marked, share_shown = (divide(np.bincount(texts.codes, f, len(counts)), counts) for f in (marked, shown))
    hidden = (unseen_effects >= LARGE) & (share_marked < 0.5) & (share_shown < 0.5)
    candidates = np.flatnonzero(share_marked < 1)  # a word that is always marked, or never occurs, is none
    table = [
        {
            "word": texts.words[word],
            "count": int(counts[word]),
            "effect": float(effects[word]),
            "label": probe.asker.model.task.labels[labels[word]],
            "highlighted": None if highlighted is None else float(share_marked[word]),
            "shown": float(share_shown[word]),
            "hidden": bool(hidden[word]),
        }
        for word in candidates[np.argsort(-effects[candidates], kind="stable")][:LISTED]
    ]
    return Shortcuts(table, any(row["hidden"] for row in table))


def _without_each_token(probe: Probe, before: Array) -> Array:
    texts, after = probe.texts, before.copy()
    erasable = np.flatnonzero(texts.sentences.spread(texts.sentences.lengths > 1))
    for part in in_parts(texts.examples.lengths[texts.examples.owner[erasable]], POOL):
        owners = texts.examples.owner[erasable[part]]
        copies = texts.take(owners)
        kept = texts.examples.tokens_of(owners) != copies.examples.spread(erasable[part])
        after[erasable[part]] = probe.asker.probabilities(copies.keep(kept))
    return after


def _effects(probe: Probe, pushes: Array, counts: Array) -> tuple[Array, Array]:
    """For each word, its effect towards the label that it favours most, and that label.

    With m the mean of a word's pushes towards a label, and s its standard error, the effect is m·m² / (m² + (3s)²).
    """
    texts, label_count = probe.texts, len(probe.asker.model.task.labels)
    cell_of_push = texts.codes[:, None].astype(np.int64) * label_count + np.arange(label_count)
    cells, which = np.unique(cell_of_push.ravel(), return_inverse=True)
    word, label = np.divmod(cells, label_count)

    n = counts[word] + _EXTRA_OCCURRENCES
    mean = np.bincount(which, pushes.ravel()) / n
    squared_error = np.maximum(np.bincount(which, pushes.ravel() ** 2) / n - mean**2, 0) / (n - 1)
    effect = divide(np.maximum(mean, 0) ** 3, mean**2 + _STANDARD_ERRORS**2 * squared_error, undefined=0.0)

    order = np.lexsort((-effect, word))
    best = order[np.unique(word[order], return_index=True)[1]]
    effects, labels = np.zeros(len(counts)), np.zeros(len(counts), int)
    effects[word[best]], labels[word[best]] = effect[best], label[best]
    return effects, labels


def _log_odds(probabilities: Array) -> Array:
    return logit(probabilities.clip(_SUREST, 1 - _SUREST))
