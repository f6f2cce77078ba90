"""Two shortcuts that are no phrase: the length of a text, and one field of a pair alone."""

import math
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from kerasplaus.arrays import Numbers
from kerasplaus.auditing.hosts import Host, Hosts
from kerasplaus.auditing.planting import Planter, Planting, affordable
from kerasplaus.auditing.proof import example_of
from kerasplaus.auditing.survey import Survey
from kerasplaus.auditing.sway import share_with_interval
from kerasplaus.report.audit_record import FEWEST_TEXTS, FieldAlone, Length

_LENGTHENED, _MIXED = 100, 1000  # examples, at most
_OVERDRAFT = 2.5  # times its allowance, which the test of length may take if long texts need that


@dataclass(frozen=True)
class _Longer:
    """One field of a host, said so many times."""

    host: Host
    field: int
    times: int

    @property
    def cost(self) -> int:
        return self.host.size + (self.times - 1) * int(self.host.lengths[self.field])

    def repeated(self) -> tuple[str, ...]:
        return self.host.with_field(self.field, " ".join([self.host.strings[self.field]] * self.times))

    def padded(self, fillers: list[str]) -> tuple[str, ...]:
        padding = islice(cycle(fillers), self.cost - self.host.size)
        return self.host.with_field(self.field, " ".join([self.host.strings[self.field], *padding]))


def try_length(survey: Survey, planter: Planter, hosts: Hosts, fillers: list[str], allowance: float) -> Length | None:
    """The result for the field whose length matters most. None if no field could be tried in enough texts."""
    fields = range(len(survey.texts.fields))
    results = [_lengthen(survey, planter, hosts, fillers, field, allowance / len(fields)) for field in fields]
    return max(filter(None, results), key=lambda result: result["flips"], default=None)


def _lengthen(
    survey: Survey, planter: Planter, hosts: Hosts, fillers: list[str], field: int, allowance: float
) -> Length | None:
    """An answer counts only if both ways change it alike: repeating also doubles each cue, and padding thins it."""
    long = np.quantile(survey.texts.lengths[:, field], 0.9)
    tries = []
    for host in hosts.all[: 4 * _LENGTHENED]:
        length = int(host.lengths[field])
        times = min(max(2, math.ceil(long / length)), int(planter.longest // length))
        if times > 1:
            tries.append(_Longer(host, field, times))
    costs = [2 * each.cost for each in tries[:_LENGTHENED]]
    tries = tries[: max(affordable(costs, allowance), affordable(costs[:FEWEST_TEXTS], _OVERDRAFT * allowance))]
    if len(tries) < FEWEST_TEXTS:
        return None

    examples = [each.repeated() for each in tries]
    repeated = planter.probabilities(examples)
    changed = repeated.argmax(axis=1) != [each.host.answer for each in tries]
    if fillers and changed.any():
        padded = planter.probabilities([tries[i].padded(fillers) for i in np.flatnonzero(changed)])
        changed[changed] = padded.argmax(axis=1) == repeated[changed].argmax(axis=1)

    label, example = None, None
    if changed.any():
        label = int(np.bincount(repeated[changed].argmax(axis=1)).argmax())
        shortest = min(np.flatnonzero(changed & (repeated.argmax(axis=1) == label)), key=lambda i: tries[i].cost)
        host, strings = tries[shortest].host, examples[shortest]
        span = [len(host.strings[field]) + 1, len(strings[field])]
        example = example_of(survey, Planting(host, strings, span[0], repeated[shortest], False), span)
    flips, interval = share_with_interval(changed)
    return Length(
        field=survey.texts.fields[field],
        label=None if label is None else survey.labels[label],
        tried=len(tries),
        flips=flips,
        flips_interval=interval,
        example=example,
    )


def try_fields(survey: Survey, planter: Planter, random: np.random.Generator, allowance: float) -> FieldAlone | None:
    """Keep one field of a pair, and take the other from a random example with another text there."""
    texts, hashes = survey.texts, survey.texts.hashes()
    if len(texts.fields) == 1:
        return None
    labelled = np.flatnonzero(survey.gold >= 0)
    own = random.permutation(labelled if len(labelled) >= FEWEST_TEXTS else len(texts))[:_MIXED]
    others = random.integers(len(texts), size=len(own))
    for _ in range(10):
        same = (hashes[own] == hashes[others]).any(axis=1)
        others[same] = random.integers(len(texts), size=same.sum())
    count = affordable(texts.examples.lengths[own] + texts.examples.lengths[others], allowance)
    if count < FEWEST_TEXTS:
        return None

    own, others = own[:count], others[:count]
    gold, has_labels = survey.gold[own], (survey.gold[own] >= 0).all()
    fields: Numbers = {}
    for kept, name in enumerate(texts.fields):
        pairs = [(i, j) if kept == 0 else (j, i) for i, j in zip(own, others, strict=True)]
        answers = planter.probabilities([(survey.strings(i)[0], survey.strings(j)[1]) for i, j in pairs]).argmax(axis=1)
        accuracy, interval = share_with_interval(answers == gold) if has_labels else (None, None)
        same_answer = float(np.mean(answers == survey.answers[own]))
        fields[name] = {"accuracy": accuracy, "accuracy_interval": interval, "same_answer": same_answer}
    commonest = np.bincount(survey.gold[labelled] if has_labels else survey.answers)
    return FieldAlone(tried=count, chance=float(commonest.max() / commonest.sum()), fields=fields)
