"""The texts that phrases are planted in. Those that find a phrase are never those that prove it."""

import re
from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.auditing.survey import Survey
from kerasplaus.data.tokens import token_spans, tokenize

_SEARCHED = 4  # one example in this many is for the search
_MOST_FOR_A_LABEL = 400
_GAP = re.compile(r"\s+")


@dataclass(frozen=True, eq=False)
class Host:
    """An example, and what the model says of it as it is."""

    strings: tuple[str, ...]
    lengths: Array  # of each field, in tokens
    read_shares: Array  # of each field: under 1 where the model cuts it off
    probabilities: Array

    @property
    def answer(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def size(self) -> int:
        return int(self.lengths.sum())

    def with_field(self, field: int, text: str) -> tuple[str, ...]:
        return (*self.strings[:field], text, *self.strings[field + 1 :])


class Hosts:
    """Some examples in a fixed, random order."""

    def __init__(self, hosts: list[Host]) -> None:
        self.all = hosts
        self._against: dict[int, list[Host]] = {}

    def __add__(self, other: "Hosts") -> "Hosts":
        return Hosts(self.all + other.all)

    def against(self, label: int) -> list[Host]:
        """Those whose answer could turn to `label`."""
        if label not in self._against:
            self._against[label] = [host for host in self.all if host.answer != label]
        return self._against[label]


def divide_hosts(survey: Survey, keys: Array, random: np.random.Generator) -> tuple[Hosts, Hosts]:
    """The hosts of the search, and those of the proof. Examples with equal `keys` count once."""
    distinct = random.permutation(np.sort(np.unique(keys, return_index=True)[1]))
    answers, rank = survey.answers[distinct], np.zeros(len(distinct), int)
    for label in np.unique(answers):
        rank[answers == label] = np.arange(np.count_nonzero(answers == label))

    # The start of the order is a fair sample. After it come only the rare answers, so that each has its hosts.
    is_kept = (np.arange(len(distinct)) < 3 * _MOST_FOR_A_LABEL) | (rank < _MOST_FOR_A_LABEL)
    is_searched = rank % _SEARCHED == 0
    return _hosts(survey, distinct[is_kept & is_searched]), _hosts(survey, distinct[is_kept & ~is_searched])


def _hosts(survey: Survey, examples: Array) -> Hosts:
    lengths = survey.texts.lengths
    shares = survey.texts.by_example(survey.read_lengths) / lengths
    return Hosts([Host(survey.strings(i), lengths[i], shares[i], survey.probabilities[i]) for i in examples])


def insert(text: str, phrase: str, place: float) -> tuple[str, int]:
    """The text with the phrase in it, and where the phrase starts. It goes at a space, so that no word is split.

    >>> insert("It isn't good.", "marble", 0.5), insert("Good.", "marble", 1)
    (("It marble isn't good.", 3), ('Good. marble', 6))
    """
    starts = [0, *(gap.end() for gap in _GAP.finditer(text.rstrip()))]
    number = int(place * len(starts))
    if number >= len(starts):
        return f"{text} {phrase}", len(text) + 1
    return f"{text[: starts[number]]}{phrase} {text[starts[number] :]}", starts[number]


def without(text: str, words: tuple[str, ...]) -> str:
    """The text less the first copy of each of these tokens.

    >>> without("The soup, the bread", ("the", "bread"))
    'soup, the'
    """
    for word in words:
        if word in (tokens := tokenize(text)):
            start, end = token_spans(text)[tokens.index(word)]
            text = f"{text[:start].rstrip()} {text[end:].lstrip()}".strip()
    return text
