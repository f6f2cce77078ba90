import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import Highlights, Texts
from kerasplaus.data.tokens import MAX_TOKENS, is_content_word
from kerasplaus.errors import KerasplausError

seeded = settings(derandomize=True, deadline=None, max_examples=50)
sentences = st.lists(st.sampled_from(["Dog", "dog", "the", "isn't", "."]), min_size=1, max_size=3).map(" ".join)
pair_lists = st.lists(st.builds(Pair, sentences, sentences), min_size=1, max_size=12)


def token_lists(pairs):
    return [(pair.premise_tokens, pair.hypothesis_tokens) for pair in pairs]


@seeded
@given(pair_lists)
def test_the_flat_arrays_hold_each_pairs_tokens(pairs):
    tokens = Texts.of(pairs)
    assert len(tokens) == len(pairs)
    assert tokens.token_lists() == token_lists(pairs)
    assert tokens.is_content.tolist() == [
        is_content_word(word) for first, second in token_lists(pairs) for word in first + second
    ]


@seeded
@given(pair_lists)
def test_premises_with_the_same_tokens_are_one_group(pairs):
    numbers = {}
    expected = [numbers.setdefault(tuple(pair.premise_tokens), len(numbers)) for pair in pairs]
    assert Texts.of(pairs).groups.tolist() == expected


@seeded
@given(pair_lists, st.data())
def test_take_gives_the_chosen_pairs_in_the_order_asked(pairs, data):
    chosen = data.draw(st.lists(st.integers(0, len(pairs) - 1), min_size=1))
    assert Texts.of(pairs).take(np.array(chosen)).token_lists() == token_lists([pairs[i] for i in chosen])


def test_keep_drops_tokens_and_leaves_the_rest_in_order():
    tokens = Texts.of([Pair("The dog runs.", "A pet")])
    assert tokens.keep(tokens.is_content).token_lists() == [(["dog", "runs"], ["pet"])]


@pytest.mark.parametrize("hypothesis", [" ", "a " * (MAX_TOKENS + 1)], ids=["empty", "too long"])
def test_an_unusable_sentence_is_named(hypothesis):
    with pytest.raises(KerasplausError, match="Pair 2: the hypothesis has"):
        Texts.of([Pair("a", "a " * MAX_TOKENS), Pair("a", hypothesis)])


def test_the_share_of_highlights_counts_only_the_annotators_who_saw_a_pair():
    pairs = [
        Pair("a b", "c", None, None, ((True, True), (True, False)), ((False,), (False,))),
        Pair("a", "c"),
        Pair("a", "c", None, None, ((False,),), ((True,),)),
    ]
    tokens = Texts.of(pairs)
    highlights = Highlights.of(pairs, tokens)
    assert highlights.annotators.tolist() == [2, 0, 1]
    assert highlights.share(tokens).tolist() == [1, 0.5, 0, 0, 0, 0, 1]


def test_highlights_of_the_wrong_length_are_refused():
    pairs = [Pair("a", "b"), Pair("a b", "c", None, None, ((True,),), ((True,),))]
    with pytest.raises(KerasplausError, match="Pair 2: highlights need one flag a token"):
        Highlights.of(pairs, Texts.of(pairs))
