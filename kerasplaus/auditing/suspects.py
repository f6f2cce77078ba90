"""Phrases that the user says must not matter. Nothing has to find them, so each is simply tried towards every label."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.auditing.concordance import Concordance, Pattern, Phrase
from kerasplaus.auditing.hosts import Hosts
from kerasplaus.auditing.planting import Planter, Planting, Trial
from kerasplaus.auditing.proof import FEWEST_OCCURRENCES, row_of
from kerasplaus.auditing.survey import Survey
from kerasplaus.auditing.sway import mean_push
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import KerasplausError, quoted
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import numbered_lines, read_pieces
from kerasplaus.report.audit_record import FEWEST_TEXTS, Record, Shortcut

MOST_SUSPECTS, LONGEST_SUSPECT = 1000, 100  # phrases; tokens
HOSTS = 100  # for each label, where the data and the budget have that many


def read_suspects(source: str | Path | Iterable[str] | None, *, encoding: str | None) -> list[str]:
    """From a file with a phrase on each line, or from a list. Each phrase is kept once."""
    if source is None:
        return []
    if not isinstance(source, str | Path):
        if not isinstance(source, Iterable):
            raise KerasplausError(f'suspects is {quoted(source)}. Pass a list of phrases, such as ["Iraq"], or a file.')
        return _checked("suspects", "item", enumerate(source, 1))
    if source != "-" and not Path(source).expanduser().exists():
        raise KerasplausError(
            f"{source}: no such file. The suspects are a file with a phrase on each line, or in Python a list."
        )
    with open_stream(source) as stream:
        if stream.kind != "text":
            raise KerasplausError(f"{stream.name}: this is not plain text. Save it with one phrase on each line.")
        lines = numbered_lines(stream.name, read_pieces(stream, encoding))
        return _checked(stream.name, "line", ((number, line) for number, line in lines if line.strip()))


def _checked(name: str, unit: str, items: Iterable[tuple[int, object]]) -> list[str]:
    phrases: dict[str, None] = {}
    for number, item in items:
        if not isinstance(item, str) or not 0 < len(tokenize(item)) <= LONGEST_SUSPECT:
            raise KerasplausError(
                f"{name}, {unit} {number}: {quoted(item)} is no phrase. Give a text of 1 to {LONGEST_SUSPECT} tokens."
            )
        phrases[item.strip()] = None
        if len(phrases) > MOST_SUSPECTS:
            raise KerasplausError(f"{name}: over the limit of {MOST_SUSPECTS:,} suspects. Audit them in several runs.")
    if not phrases and unit == "line":
        raise KerasplausError(f"{name}: it holds no phrase. Write one on each line, or leave --suspects out.")
    return list(phrases)


def cost_of_suspects(texts: Texts, suspects: list[str], labels: int) -> int:
    """About how many tokens the model must read to test them in full."""
    hosts = min(len(texts), math.ceil(HOSTS * labels / (labels - 1) * 1.2))
    sizes = (texts.examples.lengths.mean() + len(tokenize(suspect)) for suspect in suspects)
    return math.ceil(hosts * len(texts.fields) * sum(sizes))


def try_suspects(
    survey: Survey, planter: Planter, hosts: Hosts, suspects: list[str], random: np.random.Generator
) -> list[Record]:
    """A row for each suspect, in the field and towards the label where it turns most answers.

    All go into the same texts. If the budget does not pay for enough of those, none is tested.
    """
    if not suspects:
        return []
    concordance, fields = Concordance(survey), range(len(survey.texts.fields))
    anywhere = random.uniform(-0.1, 1.1, 2 * HOSTS).clip(0, 1)  # the start and the end get more than their share
    phrases = [[_phrase(concordance, suspect, field, anywhere) for field in fields] for suspect in suspects]
    for count in range(HOSTS, FEWEST_TEXTS - 1, -5):
        against = (hosts.against(label)[:count] for label in range(len(survey.labels)))
        chosen = list(dict.fromkeys(chain.from_iterable(against)))
        trials = [[Trial(phrase, chosen) for phrase in own] for own in phrases]
        if sum(trial.cost for trial in chain.from_iterable(trials)) <= planter.left:
            return [_worst(survey, own, planter.run(own, with_map=True)) for own in trials]
    return [untested(suspect) for suspect in suspects]


def untested(suspect: str) -> Record:
    return dict.fromkeys(Shortcut.__annotations__) | {"word": suspect, "planted": 0}


def _phrase(concordance: Concordance, suspect: str, field: int, anywhere: Array) -> Phrase:
    """One that the data hardly has is planted anywhere. Its label is chosen afterwards."""
    pattern = Pattern(tuple(tokenize(suspect)), field, label=0)
    occurrences = concordance.find(pattern)
    places = concordance.places(occurrences) if len(occurrences) >= FEWEST_OCCURRENCES else anywhere
    return Phrase(pattern, suspect, places, occurrences)


def _worst(survey: Survey, trials: list[Trial], results: list[list[Planting]]) -> Record:
    tests: dict[Phrase, list[Planting]] = {}
    for trial, plantings in zip(trials, results, strict=True):
        for label in range(len(survey.labels)):
            against = [planting for planting in plantings if planting.host.answer != label]
            if len(against) >= FEWEST_TEXTS:
                tests[replace(trial.phrase, pattern=replace(trial.phrase.pattern, label=label))] = against
    suspect = trials[0].phrase.spelling
    if not tests:
        return untested(suspect)

    def harm(phrase: Phrase) -> tuple[float, float]:
        flips = np.mean([planting.turns_to(phrase.pattern.label) for planting in tests[phrase]])
        return float(flips), mean_push(phrase, tests[phrase])

    worst = max(tests, key=harm)
    kind = "word" if len(worst.pattern.words) == 1 else "phrase"
    return {**row_of(survey, worst, tests[worst]), "word": suspect, "kind": kind, "times": 1}
