import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.metrics.bootstrap import Resampler
from kerasplaus.study.faithfulness import deletion_effects, flatten_attention, shuffle_attention

VOTES = np.random.default_rng(0).normal(size=(9, 3))


def classify_words(premise, hypothesis):
    """A model whose words are digits, and which cares about side and order."""
    return softmax(
        sum(VOTES[int(word)] / place for words in (premise, hypothesis[::-1]) for place, word in enumerate(words, 1))
    )


def classifier(tokens):
    lists = tokens.token_lists()
    return np.array([classify_words(*sides) for sides in zip(lists[::2], lists[1::2], strict=True)])


def digit_pairs(lengths, random):
    sentences = [" ".join(map(str, random.integers(9, size=length))) for length in lengths]
    return TokenizedPairs.of([Pair(*sides) for sides in zip(sentences[::2], sentences[1::2], strict=True)])


def plain_effects(sides, maps):
    before = classify_words(*sides)
    falls = []
    for percent in (1, 5, 10, 20, 50):
        without, only = [], []
        for words, weights in zip(sides, maps, strict=True):
            top = list(np.argsort(-weights)[: math.ceil(Fraction(percent, 100) * len(words))])
            without.append([word for i, word in enumerate(words) if i not in top[: len(words) - 1]])
            only.append([word for i, word in enumerate(words) if i in top])
        falls.append([(before - classify_words(*rest))[before.argmax()] for rest in (without, only)])
    return np.mean(falls, axis=0)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(*[st.sampled_from([1, 2, 3, 7, 11, 20, 30, 101])] * 2), min_size=1, max_size=4))
def test_deletions_equal_a_plain_loop(lengths):
    random = np.random.default_rng(0)
    tokens = digit_pairs(np.ravel(lengths), random)
    weights = random.random(tokens.sentences.size)
    found = deletion_effects(classifier, tokens, classifier(tokens), weights, seed=0)
    words, maps = tokens.token_lists(), tokens.sentences.split(weights)
    expected = [plain_effects(words[i : i + 2], maps[i : i + 2]) for i in range(0, len(words), 2)]
    assert_allclose(np.transpose([found["comprehensiveness"], found["sufficiency"]]), expected, atol=1e-12)


def test_the_same_deletion_is_not_run_twice():
    tokens, seen = TokenizedPairs.of([Pair("1 2 3 4", "5 6")]), []

    def recording(shortened):
        seen.append(str(shortened.token_lists()))
        return classifier(shortened)

    deletion_effects(recording, tokens, classifier(tokens), np.arange(6.0), seed=0)
    assert len(seen) == len(set(seen)) == 4


def test_ties_are_broken_by_the_seed_and_not_by_position():
    tokens = TokenizedPairs.of([Pair("1 2 3 4", "5 6")] * 40)
    first, again, other = (
        deletion_effects(classifier, tokens, classifier(tokens), np.zeros(240), seed=seed)["sufficiency"].tolist()
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert len(set(first)) > 8


def test_a_shuffle_keeps_each_sentences_weights_and_reports_the_total_variation():
    random = np.random.default_rng(0)
    sentences = digit_pairs([5, 6, 7, 8], random).sentences
    attention = random.random(sentences.size)

    def intervene(shuffled):
        assert (shuffled != attention).any()
        assert list(map(set, sentences.split(shuffled))) == list(map(set, sentences.split(attention)))
        return np.array([[0.1, 0.7, 0.2], [0.6, 0.2, 0.2]])

    before = np.array([[0.6, 0.2, 0.2]] * 2)
    found = shuffle_attention(intervene, attention, sentences, before, Resampler(np.arange(2), seed=0), seed=0)
    assert found["shuffled_attention_shift"] == pytest.approx(0.25)
    assert found["shuffled_attention_label_changes"] == 0.5


def test_uniform_attention_is_judged_on_the_labelled_pairs():
    tokens = digit_pairs([2, 4] * 3, np.random.default_rng(0))

    def intervene(attention):
        assert attention.tolist() == [0.5, 0.5, 0.25, 0.25, 0.25, 0.25] * 3
        return np.eye(3)[[0, 0, 0]]

    found = flatten_attention(intervene, tokens, np.array([0, 1, -1]), np.array([0, 1, 2]), seed=0)
    assert (found["uniform_attention_accuracy"], found["uniform_attention_accuracy_lost"]) == (0.5, 0.5)
    assert set(flatten_attention(intervene, tokens, np.full(3, -1), np.zeros(3, int), seed=0).values()) == {None}
