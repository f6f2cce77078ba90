"""Patterns worth planting: every word, and the phrases, repeats and ordered pairs that go with one answer.

This step only counts, and runs no model. Going with an answer proves nothing, but says what to try first.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kerasplaus.arrays import Array
from kerasplaus.auditing.concordance import Pattern
from kerasplaus.auditing.survey import Survey

LONGEST_PHRASE = 6  # tokens
MOST_REPEATS = 5
PAIRED_WORDS = 200  # order is looked for among this many of the commonest words
_PHRASE_LEAN, _PAIR_LEAN = 1.4, 3.0  # the least lean of a phrase or repeat, and of a pair, of which there are many
_MOST_TOKENS = 500_000  # that are counted


@dataclass(frozen=True)
class Candidate:
    pattern: Pattern
    lean: float  # by how many standard deviations its sentences have its label more often than chance would give


def candidates(survey: Survey, random: np.random.Generator, *, most: int) -> tuple[list[Candidate], int]:
    """The `most` candidates that lean most, the first of them first, and how many there are in all."""
    texts, shuffled = survey.texts, random.permutation(len(survey.texts))
    is_counted = np.zeros(len(texts), bool)
    is_counted[shuffled[texts.examples.lengths[shuffled].cumsum() <= _MOST_TOKENS]] = True
    usable = survey.read & texts.examples.spread(is_counted)

    found: list[Candidate] = []
    total = 0
    for field in range(len(texts.fields)):
        counter = _Counter(survey, np.flatnonzero(usable & (texts.field == field)))
        for codes, labels, leans, gaps in (*counter.runs(), *counter.repeats(), *counter.pairs()):
            total += len(leans)
            for best in np.argsort(-leans, kind="stable")[:most]:
                words = tuple(texts.words[code] for code in codes[best])
                found.append(Candidate(Pattern(words, field, int(labels[best]), gaps), float(leans[best])))
    return sorted(found, key=lambda candidate: -candidate.lean)[:most], total


Kind = tuple[Array, Array, Array, bool]  # (patterns, words) codes; each one's label and lean; whether they have gaps


class _Counter:
    """Counts among some tokens of one field."""

    def __init__(self, survey: Survey, tokens: Array) -> None:
        self._codes = survey.texts.codes[tokens].astype(np.int64)
        self._words, self._labels = len(survey.texts.words), len(survey.labels)
        sentences, self._sentence = np.unique(survey.texts.sentences.owner[tokens], return_inverse=True)
        self._answers = survey.sentence_answers[sentences]
        self._chance = self._shares(self._answers)

    def runs(self) -> Iterator[Kind]:
        """Single words, and runs of words. A run that is always part of a longer one is left to that one."""
        starts, kinds = np.arange(len(self._codes)), self._codes
        for length in range(1, LONGEST_PHRASE + 1):
            _, firsts, run, counts = np.unique(kinds, return_index=True, return_inverse=True, return_counts=True)
            labels, leans = self._leans(run, self._sentence[starts], len(counts))

            # Neighbouring runs that are both seen twice make the runs that are one word longer.
            is_common = counts[run] > 1
            joins = (np.diff(starts) == 1) & (np.diff(self._sentence[starts]) == 0) & is_common[:-1] & is_common[1:]
            left, right = run[:-1][joins], run[1:][joins]
            kinds = left * len(counts) + right

            chosen = np.ones(len(counts), bool) if length == 1 else (counts > 1) & (leans >= _PHRASE_LEAN)
            if 1 < length < LONGEST_PHRASE:
                _, longer, longer_counts = np.unique(kinds, return_inverse=True, return_counts=True)
                for part in (left, right):
                    chosen[part[longer_counts[longer] == counts[part]]] = False
            codes = self._codes[starts[firsts[chosen]][:, None] + np.arange(length)]
            yield codes, labels[chosen], leans[chosen], False
            starts = starts[:-1][joins]

    def repeats(self) -> Iterator[Kind]:
        cells, copies = np.unique(self._sentence * self._words + self._codes, return_counts=True)
        sentence, word = np.divmod(cells, self._words)
        for times in range(2, MOST_REPEATS + 1):
            words, which, counts = np.unique(word[copies >= times], return_inverse=True, return_counts=True)
            labels, leans = self._leans(which, sentence[copies >= times], len(words))
            chosen = (counts > 2) & (leans >= _PHRASE_LEAN)
            yield np.tile(words[chosen, None], times), labels[chosen], leans[chosen], True

    def pairs(self) -> Iterator[Kind]:
        """One word anywhere before another, where that tells more of the answer than either word does."""
        cells, firsts = np.unique(self._sentence * self._words + self._codes, return_index=True)
        sentence, word = np.divmod(cells, self._words)
        counts = np.bincount(word, minlength=self._words)
        common = np.sort(np.argsort(-counts, kind="stable")[: min(PAIRED_WORDS, np.count_nonzero(counts))])
        is_common = np.isin(word, common)
        first_place = np.full((len(self._answers), len(common)), -1, np.int32)
        first_place[sentence[is_common], np.searchsorted(common, word[is_common])] = firsts[is_common]

        shares = np.array([self._shares(self._answers[places >= 0]) for places in first_place.T])
        answered = sparse.csr_array(np.eye(self._labels))[self._answers]
        for one, places in enumerate(first_place.T):
            holders = np.flatnonzero(places >= 0)
            hits = (answered[holders].T @ (first_place[holders] > places[holders, None])).T  # (other words, labels)
            leans = _lean(hits, hits.sum(axis=1, keepdims=True), np.maximum(shares, shares[one]))
            chosen = np.flatnonzero(leans.max(axis=1) >= _PAIR_LEAN)
            codes = np.column_stack([np.full(len(chosen), common[one]), common[chosen]])
            yield codes, leans[chosen].argmax(axis=1), leans[chosen].max(axis=1), True

    def _leans(self, pattern: Array, sentence: Array, patterns: int) -> tuple[Array, Array]:
        """For each pattern, the label that it leans to most, and how far. It stands in `sentence` at each item."""
        pattern, sentence = np.divmod(np.unique(pattern * len(self._answers) + sentence), max(len(self._answers), 1))
        cells, hits = np.unique(pattern * self._labels + self._answers[sentence], return_counts=True)
        owner, label = np.divmod(cells, self._labels)
        leans = _lean(hits, np.bincount(pattern, minlength=patterns)[owner], self._chance[label])
        order = np.lexsort((-leans, owner))
        best = order[np.unique(owner[order], return_index=True)[1]]
        return label[best], leans[best]

    def _shares(self, answers: Array) -> Array:
        """Of each label among some answers. None is quite 0 or 1."""
        return (np.bincount(answers, minlength=self._labels) + 1 / self._labels) / (len(answers) + 1)


def _lean(hits: Array, tries: Array, chance: Array) -> Array:
    return (hits - tries * chance) / np.sqrt(np.maximum(tries, 1) * chance * (1 - chance))
