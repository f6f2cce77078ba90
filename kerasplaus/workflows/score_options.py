"""The arguments of `score`, checked before any work is done."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from kerasplaus.data.examples import LABELS
from kerasplaus.errors import KerasplausError, quoted
from kerasplaus.maps.baselines import BASELINES

EXPLAINERS = ("gradient", "integrated_gradients", "erasure")

_TAKEN_NAMES = ("attention", "human", *EXPLAINERS, *BASELINES)
_MAP_NAME = re.compile(r"\w[\w.+/ -]{0,39}")


def one_of(value: object, choices: Sequence[str], what: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise KerasplausError(f"Unknown {what} {quoted(value)}. Use {', '.join(choices[:-1])} or {choices[-1]}.")
    return value


def some_of(values: str | Iterable[str], choices: Sequence[str], what: str) -> list[str]:
    """The choices named in a list, or in a string with commas, in the order of `choices`.

    >>> some_of("erasure, integrated-gradients", EXPLAINERS, "explainer")
    ['integrated_gradients', 'erasure']
    """
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [value for value in str(values).split(",") if value.strip()]
    named = {one_of(str(value).strip().lower().replace("-", "_"), choices, what) for value in values}
    return [choice for choice in choices if choice in named]


def checked_labels(labels: str | Iterable[str]) -> list[str]:
    if not (chosen := some_of(labels, LABELS, "label")):
        raise KerasplausError("No label is chosen. Use entailment, neutral or contradiction.")
    return chosen


def checked_threshold(threshold: Any) -> float:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) < 1:
        raise KerasplausError(f"The threshold is {quoted(threshold)}. Use a number from 0 up to, but not including, 1.")
    return float(threshold)


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise KerasplausError(f"The seed is {quoted(seed)}. Use a whole number, 0 or more.")
    return int(seed)


def checked_maps(maps: Mapping[str, Any] | None) -> dict[str, Any]:
    if maps is not None and not isinstance(maps, Mapping):
        raise KerasplausError('Each supplied map needs a name. Pass a dictionary, such as {"bert": "bert.jsonl"}.')
    for name in maps or {}:
        if name in _TAKEN_NAMES:
            raise KerasplausError(f"The name {quoted(name)} belongs to a built-in map. Give your map another.")
        if not isinstance(name, str) or not _MAP_NAME.fullmatch(name):
            raise KerasplausError(f"{quoted(name)} cannot name a map. Use up to 40 letters, digits and _ . + / -")
    return dict(maps or {})
