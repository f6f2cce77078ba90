"""The counting, against the same counts made one sentence at a time."""

import random

import numpy as np
import pytest
from audited import Rule

from kerasplaus.auditing.candidates import candidates
from kerasplaus.auditing.concordance import Concordance, Pattern
from kerasplaus.auditing.hosts import divide_hosts
from kerasplaus.auditing.survey import Survey
from kerasplaus.reading.corpus import read_corpus


@pytest.fixture(scope="module")
def survey():
    rng = random.Random(0)
    sentences = [" ".join(rng.choices("abcdef", k=rng.randint(1, 9))) for _ in range(400)]
    model = Rule(lambda premise, hypothesis: ("a b" in " ".join(hypothesis)) + premise.count("c") - 0.5)
    corpus = read_corpus(list(zip(sentences[::2], sentences[1::2], strict=True)), model=model.task)
    return Survey.of(corpus, model, model.probabilities(corpus.texts), None)


def times_in(pattern, tokens):
    if pattern.gaps:
        rest = iter(tokens)
        return int(all(word in rest for word in pattern.words))
    return sum(tuple(tokens[at : at + len(pattern.words)]) == pattern.words for at in range(len(tokens)))


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("words", ["a", "ab", "cc", "ccc", "fab", "z", "az"])
def test_a_pattern_is_found_wherever_it_stands(survey, words, gaps):
    pattern = Pattern(tuple(words), 1, 0, gaps)
    expected = sum(times_in(pattern, hypothesis) for _, hypothesis in survey.texts.token_lists())
    assert len(Concordance(survey).find(pattern)) == expected


def test_a_candidates_lean_is_its_excess_of_one_answer_in_standard_deviations(survey):
    found, total = candidates(survey, np.random.default_rng(0), most=10_000)
    assert total == len(found) and Pattern(("a", "b"), 1, 1) in [each.pattern for each in found[:5]]
    for pattern, lean in ((each.pattern, each.lean) for each in found if not each.pattern.gaps):
        holds = np.array([times_in(pattern, fields[pattern.field]) > 0 for fields in survey.texts.token_lists()])
        is_label = survey.answers == pattern.label
        spread = np.sqrt(holds.sum() * is_label.var())
        assert lean == pytest.approx((is_label[holds].sum() - holds.sum() * is_label.mean()) / spread, abs=0.05)


def test_no_text_both_finds_a_phrase_and_proves_it(survey):
    keys = np.array([hash(strings) for strings in survey.texts.strings()])
    searched, spared = divide_hosts(survey, keys, np.random.default_rng(0))
    strings = [host.strings for host in (searched + spared).all]
    assert sorted(strings) == sorted(set(survey.texts.strings())) and len(spared.all) > 2 * len(searched.all)
