import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasplaus.data.segments import Segments

seeded = settings(derandomize=True, deadline=None, max_examples=50)
sentence_lists = st.lists(st.lists(st.integers(-50, 50), min_size=1, max_size=6), min_size=1, max_size=6)


def flatten(sentences):
    return np.concatenate(sentences), Segments([len(sentence) for sentence in sentences])


@seeded
@given(sentence_lists)
def test_reductions_equal_a_loop_over_sentences(sentences):
    values, segments = flatten(sentences)
    assert segments.sum(values).tolist() == [sum(sentence) for sentence in sentences]
    assert segments.max(values).tolist() == [max(sentence) for sentence in sentences]
    assert segments.min(values).tolist() == [min(sentence) for sentence in sentences]
    assert segments.cumsum(values).tolist() == [total for sentence in sentences for total in np.cumsum(sentence)]
    assert [part.tolist() for part in segments.split(values)] == sentences


@seeded
@given(sentence_lists)
def test_owner_and_position_locate_every_token(sentences):
    values, segments = flatten(sentences)
    assert (len(segments), segments.size) == (len(sentences), len(values))
    assert [sentences[i][j] for i, j in zip(segments.owner, segments.position, strict=True)] == values.tolist()


@seeded
@given(sentence_lists, st.data())
def test_padding_any_choice_of_sentences_can_be_undone(sentences, data):
    values, segments = flatten(sentences)
    chosen = np.array(data.draw(st.lists(st.integers(0, len(sentences) - 1), min_size=1)))
    longest = max(len(sentences[i]) for i in chosen)
    padded = segments.pad(values, chosen)
    assert padded.tolist() == [sentences[i] + [0] * (longest - len(sentences[i])) for i in chosen]

    restored = np.full(len(values), 99)
    segments.unpad(padded, chosen, out=restored)
    assert restored.tolist() == np.where(np.isin(segments.owner, chosen), values, 99).tolist()


def test_flags_are_counted_and_not_just_joined_by_or():
    assert Segments([300, 1]).sum(np.ones(301, bool)).tolist() == [300, 1]


def test_no_sentences_split_into_no_parts():
    assert Segments([]).split(np.empty(0)) == []


def test_an_empty_sentence_is_refused():
    with pytest.raises(ValueError, match="at least one token"):
        Segments([2, 0, 1])
