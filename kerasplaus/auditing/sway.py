"""From a phrase's plantings to how much it sways the model, and whether it does so unseen."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.auditing.concordance import Phrase
from kerasplaus.auditing.planting import Planting
from kerasplaus.auditing.survey import Survey

MOST_OF_THE_WORK = 0.75
NEARLY_ALL = 0.8  # of a word's occurrences
FULL_PUSH = 4.0  # in log-odds: a push of this size counts as much as a flip, and a larger one no more
_WEIGHT_IF_SHOWN = 0.15
_Z = 1.959964  # of a 95 % interval


def mean_push(phrase: Phrase, plantings: Sequence[Planting]) -> float:
    return sum(planting.push(phrase.pattern.label) for planting in plantings) / max(len(plantings), 1)


def unseen(survey: Survey, phrase: Phrase, plantings: Sequence[Planting]) -> Array | None:
    """For each planting, whether the phrase is hidden there. None where nothing can say.

    The model's own map decides. For a model with none, a phrase is hidden if people mostly leave it unmarked.
    """
    if survey.shown is not None:
        return np.array([not planting.is_shown for planting in plantings], bool)
    share = phrase.share_in(survey.highlighted, survey.annotated) if survey.judge else None
    return None if share is None else np.full(len(plantings), share < 0.5)


def sways(phrase: Phrase, plantings: Sequence[Planting]) -> Array:
    """For each planting, 1 for a flip, and up to 1 more for the push."""
    label = phrase.pattern.label
    return np.array([each.turns_to(label) + np.clip(each.push(label) / FULL_PUSH, -1, 1) for each in plantings])


def importance(survey: Survey, phrase: Phrase, plantings: Sequence[Planting]) -> float:
    """A steady sway counts most where it is hidden, and more for a phrase that is common."""
    if not plantings:
        return 0.0
    is_unseen = unseen(survey, phrase, plantings)
    counted = sways(phrase, plantings) * (1 if is_unseen is None else np.where(is_unseen, 1, _WEIGHT_IF_SHOWN))
    return float(counted.mean() - counted.std() / math.sqrt(len(counted))) * math.sqrt(phrase.count)


def ranking(scores: dict[Phrase, float]) -> list[Phrase]:
    """The highest first. A label's n-th phrase counts 1/√n, so that the phrases of one label do not fill the list."""
    seen: Counter[int] = Counter()
    shared = {}
    for phrase in sorted(scores, key=lambda phrase: -scores[phrase]):
        seen[phrase.pattern.label] += 1
        shared[phrase] = max(scores[phrase], 0) / math.sqrt(seen[phrase.pattern.label])
    return sorted(shared, key=lambda phrase: -shared[phrase])


def share_with_interval(flags: Sequence[bool] | Array) -> tuple[float, list[float]]:
    """The share that is true, and Wilson's 95 % interval, which is not empty even if all are false.

    >>> np.round(share_with_interval([False] * 20)[1], 3)
    array([0.   , 0.161])
    """
    count, share = len(flags), float(np.mean(flags))
    middle = (share + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    reach = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return share, [min(max(middle - reach, 0.0), share), max(min(middle + reach, 1.0), share)]


def mean_with_interval(values: Array) -> tuple[float, list[float]]:
    """The mean, and its 95 % interval by the normal approximation."""
    mean, reach = float(values.mean()), _Z * float(values.std(ddof=1)) / math.sqrt(len(values))
    return mean, [mean - reach, mean + reach]
