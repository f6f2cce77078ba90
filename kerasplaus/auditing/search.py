"""From thousands of candidates to a few phrases, in rounds: each tries fewer of them, and in more texts.

The first rounds plant in stubs, which are the first few words of a text, and so cost little.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kerasplaus.auditing.candidates import candidates
from kerasplaus.auditing.concordance import Concordance, Pattern, Phrase
from kerasplaus.auditing.hosts import Host, Hosts
from kerasplaus.auditing.planting import Planter, Planting, Trial, affordable
from kerasplaus.auditing.survey import Survey
from kerasplaus.auditing.sway import MOST_OF_THE_WORK, NEARLY_ALL, importance, mean_push, ranking
from kerasplaus.data.tokens import is_punctuation, token_spans, tokenize

STUB_TOKENS = 8
STUBS = 4  # for each phrase, in the second round
WHOLE_TEXTS = 8  # for each phrase, in the last round
_FIRST_ROUND, _SECOND_ROUND, _TRIMMING, _LAST_ROUND = 0.28, 0.07, 0.05, 0.15  # shares of the budget
_MOST_IN_SECOND, _MOST_TRIMMED, _MOST_IN_LAST = 200, 80, 50
_SEEDED = 20  # candidates that lean so much that one stub cannot put them out
_VERY_BEST = 5  # a search that cannot try this many again is not finished
_FILLERS = 40


@dataclass(frozen=True)
class Found:
    phrases: list[Phrase]  # the most promising first
    fillers: list[str]  # common words that push nowhere
    candidates: int
    tried: int  # how many of those were planted
    is_finished: bool  # false if the budget ran out before the best of them were tried again


def search(survey: Survey, planter: Planter, hosts: Hosts, random: np.random.Generator) -> Found:
    budget, concordance = planter.left, Concordance(survey)
    stubs = _stubs(planter, hosts, allowance=0.03 * budget)
    cheapest = min((stub.size for stub in stubs.all), default=1) + 1
    leaning, total = candidates(survey, random, most=int(_FIRST_ROUND * budget / cheapest))
    phrases = [concordance.phrase(each.pattern) for each in leaning if stubs.against(each.pattern.label)]
    first = _pushes(planter, _on_one_stub(phrases, stubs), _FIRST_ROUND * budget)

    own = _without_passengers(first)
    promising = _by_promise(survey, own)
    ranked = _distinct([*promising[:_VERY_BEST], *list(own)[:_SEEDED], *promising])[:_MOST_IN_SECOND]
    second = _pushes(planter, [_on_stubs(phrase, stubs) for phrase in ranked], _SECOND_ROUND * budget)
    is_finished = len(second) >= min(len(ranked), _VERY_BEST)
    second = {phrase: second[phrase] for phrase in _by_promise(survey, second)[:_MOST_TRIMMED]}
    cores = _trimmed(second, planter, stubs, concordance, _TRIMMING * budget)

    ranked = _distinct(_by_promise(survey, cores))[:_MOST_IN_LAST]
    trials = [Trial(phrase, hosts.against(phrase.pattern.label)[:WHOLE_TEXTS]) for phrase in ranked]
    last = _run(planter, trials, _LAST_ROUND * budget, with_map=True)
    phrases = [*ranking({each: importance(survey, each, own) for each, own in last.items()}), *ranked[len(last) :]]
    return Found(phrases, _fillers(first, phrases), total, len(first), is_finished)


def _stubs(planter: Planter, hosts: Hosts, *, allowance: float) -> Hosts:
    """The shortest first. Whole texts come after the stubs, since a stub may lose the words that gave its answer."""
    seen: Counter[int] = Counter()
    turns = []  # so that each answer has its stubs, however rare it is
    for host in hosts.all:
        seen[host.answer] += 1
        turns.append(seen[host.answer])
    long = [hosts.all[i] for i in np.argsort(turns, kind="stable") if hosts.all[i].lengths.max() > STUB_TOKENS][:60]
    long = long[: affordable([np.minimum(host.lengths, STUB_TOKENS).sum() for host in long], allowance)]
    cut = [tuple(text[: token_spans(text)[:STUB_TOKENS][-1][1]] for text in host.strings) for host in long]
    stubs = [
        Host(strings, np.array([len(tokenize(text)) for text in strings]), np.ones(len(strings)), probabilities)
        for strings, probabilities in zip(cut, planter.probabilities(cut) if cut else [], strict=True)
    ]
    return Hosts(sorted([*stubs, *hosts.all], key=lambda host: max(host.size, STUB_TOKENS)))


def _on_one_stub(phrases: list[Phrase], stubs: Hosts) -> list[Trial]:
    """The labels take turns by what they have cost, so that one with no short stub does not use up the round."""
    trials: list[Trial] = []
    spent: Counter[int] = Counter()
    turns = []
    for number, phrase in enumerate(phrases):
        few = stubs.against(phrase.pattern.label)[:STUBS]
        few = [stub for stub in few if stub.size <= 2 * max(few[0].size, STUB_TOKENS)]
        trials.append(Trial(phrase, [few[number % len(few)]]))
        turns.append(spent[phrase.pattern.label])
        spent[phrase.pattern.label] += trials[-1].cost
    return [trials[i] for i in np.argsort(turns, kind="stable")]


def _on_stubs(phrase: Phrase, stubs: Hosts) -> Trial:
    return Trial(phrase, stubs.against(phrase.pattern.label)[:STUBS])


def _run(
    planter: Planter, trials: Sequence[Trial], allowance: float, *, with_map: bool = False
) -> dict[Phrase, list[Planting]]:
    """As many of the first trials as the allowance pays for."""
    trials = trials[: affordable([trial.cost for trial in trials], allowance)]
    return dict(zip((trial.phrase for trial in trials), planter.run(trials, with_map=with_map), strict=True))


def _pushes(planter: Planter, trials: Sequence[Trial], allowance: float) -> dict[Phrase, float]:
    return {phrase: mean_push(phrase, each) for phrase, each in _run(planter, trials, allowance).items() if each}


def _without_passengers(pushes: dict[Phrase, float]) -> dict[Phrase, float]:
    """A strong word makes every phrase round it push. Those phrases would crowd out all else."""
    words = {phrase.pattern: phrase for phrase in pushes if len(phrase.pattern.words) == 1}

    def rides(phrase: Phrase) -> bool:
        inside = (words[part] for part in phrase.pattern.parts() if part in words)
        return any(_does_the_work(word, phrase, pushes) and not _deserves_a_trial(phrase, word) for word in inside)

    return {phrase: push for phrase, push in pushes.items() if not rides(phrase)}


def _does_the_work(part: Phrase, whole: Phrase, pushes: dict[Phrase, float]) -> bool:
    """A word that is said three times, and pushes three times as hard, is just that word."""
    share = len(part.pattern.words) / len(whole.pattern.words) if whole.pattern.is_repeat else 1
    return pushes[part] >= MOST_OF_THE_WORK * share * pushes[whole] > 0


def _deserves_a_trial(whole: Phrase, part: Phrase) -> bool:
    """Whether a phrase goes on to whole texts, although in stubs a part of it did its work.

    A stub is easily won, so the whole may be needed where the part seldom stands without it. A stub may already hold
    some copies of a repeated word. And taking two ordered words out of it may be what turned it.
    """
    return bool(whole.moved_words) or whole.cover(part) >= (0.1 if whole.pattern.is_repeat else NEARLY_ALL)


def _by_promise(survey: Survey, pushes: dict[Phrase, float]) -> list[Phrase]:
    """Those that push at all. A strong push counts for more than a common word, and a marked word for little."""
    marks, among = (survey.highlighted, survey.annotated) if survey.shown is None else (survey.shown, None)

    def promise(phrase: Phrase) -> float:
        return pushes[phrase] * phrase.count**0.25 * (1 - 0.8 * (phrase.share_in(marks, among) or 0))

    return ranking({phrase: promise(phrase) for phrase, push in pushes.items() if push > 0})


def _trimmed(
    pushes: dict[Phrase, float], planter: Planter, stubs: Hosts, concordance: Concordance, allowance: float
) -> dict[Phrase, float]:
    """Each phrase gives way to its shortest part that does most of its work.

    Of those that the allowance does not reach, only the very best go on.
    """
    parts = {phrase: [concordance.phrase(part) for part in phrase.pattern.parts()] for phrase in pushes}
    trials = {
        phrase: [_on_stubs(phrase, stubs).respelt(part.spelling) for part in own] for phrase, own in parts.items()
    }
    costs = [sum(trial.cost for trial in own) for own in trials.values()]
    checked = list(pushes)[: affordable(costs, allowance)]
    results = iter(planter.run([trial for phrase in checked for trial in trials[phrase]]))

    unchecked = list(pushes)[len(checked) : _VERY_BEST]
    cores = {phrase: push for phrase, push in pushes.items() if not parts[phrase] or phrase in unchecked}
    for phrase in checked:
        tried = {part: mean_push(part, next(results)) for part in parts[phrase]} | {phrase: pushes[phrase]}
        enough = [part for part in tried if _does_the_work(part, phrase, tried)]
        core = min(enough, key=lambda part: (len(part.pattern.words), -tried[part]))
        cores[core] = tried[core]
        if _deserves_a_trial(phrase, core):
            cores[phrase] = pushes[phrase]
    return cores


def _distinct(phrases: Iterable[Phrase]) -> list[Phrase]:
    firsts: dict[Pattern, Phrase] = {}
    for phrase in phrases:
        firsts.setdefault(phrase.pattern, phrase)
    return list(firsts.values())


def _fillers(pushes: dict[Phrase, float], suspected: list[Phrase]) -> list[str]:
    """The commonest words among the third that pushed least."""
    taken = {word for phrase in suspected for word in phrase.pattern.words}
    words = [each for each in pushes if len(each.pattern.words) == 1 and each.pattern.words[0] not in taken]
    words = [each for each in words if not is_punctuation(each.spelling) and each.spelling[0].isalnum()]
    least = np.quantile([abs(pushes[word]) for word in words], 1 / 3) if words else 0
    quiet = sorted((word for word in words if abs(pushes[word]) <= least), key=lambda word: -word.count)
    return list(dict.fromkeys(word.pattern.words[0] for word in quiet))[:_FILLERS]
