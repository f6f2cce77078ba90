import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasplaus import KerasplausError, Text, read_pairs, tokenize
from kerasplaus.data.highlights import flag_spans
from kerasplaus.data.tokens import is_punctuation, token_spans

TEXT = "  The cafe\u0301 isn’t 🙂 bad!"  # the spans count its leading spaces and its separate accent
FLAGS = ((False, True, False, True, False, True, False),)
SPANS = [[6, 8], [14, 17], [20, 24]]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"text_spans": SPANS, "label": "good"}, None),
        ({"text_spans": [[str(a), str(b)] for a, b in SPANS], "label": "good"}, None),
        ({"label": [[*span, "WHY"] for span in SPANS], "cats": ["good"]}, {"text_spans": "label", "label": "cats"}),
        (
            {"spans": [{"start": a, "end": b, "text": TEXT[a:b]} for a, b in SPANS], "accept": ["good"]},
            {"text_spans": "spans", "label": "accept"},
        ),
    ],
    ids=["ours", "numbers as text", "doccano", "Prodigy and Label Studio"],
)
def test_spans_count_the_text_as_it_is_stored(write, row, columns):
    found = read_pairs(write(json.dumps({"text": TEXT, **row})), columns=columns)
    assert found == [Text("The café isn’t 🙂 bad!", "good", None, FLAGS)]


def test_a_csv_cell_holds_them_as_json_for_each_annotator(write):
    text = io.StringIO()
    csv.writer(text).writerows([["text", "Text Spans 1", "text_spans_2", "text_spans_3"], [TEXT, SPANS, "", "[]"]])
    [found] = read_pairs(write(text.getvalue()))
    assert found.text_highlights == (FLAGS[0], (False,) * 7)


def test_a_pair_may_mix_spans_and_stars(write):
    row = {"premise": "A dog", "hypothesis": "It is", "premise_spans": [[2, 5]], "hypothesis_marked": "*It* is"}
    assert read_pairs(write(json.dumps(row)))[0].highlights == (((False, True),), ((True, False),))


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ([[0, 9]], "out of range"),
        ([[-1, 2]], "out of range"),
        ([[3, 1]], "reversed"),
        ([{"start": 0, "end": 3, "text": "dog"}], 'holds "Big", and not its text "dog"'),
        ([[0.5, 2]], "no whole numbers"),
        ([0, 3], "no whole numbers"),
        ("0-3", "not a JSON list"),
        ([[0, 1]], "looks like a mask"),
        ([0, 1], "looks like a mask"),
        ([[1, 1], [0, 0]], "looks like a mask"),
        ([0, 3, 4, 6], "single letters"),
    ],
)
def test_a_bad_span_is_reported_with_its_line_and_the_row_keeps_its_label(write, marked, caplog, spans, cause):
    rows = [{"text": "Big dog", "label": "a", "text_spans": each} for each in ([[0, 3]], spans)]
    good, bad = read_pairs(write("\n".join(map(json.dumps, rows))))
    assert (marked(good), bad.label, bad.text_highlights) == (["big"], "a", ())
    assert "On line 2" in caplog.text and cause in caplog.text


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.text("ab n't’İΣ.e\u0301ि=\u0338\n🙂", max_size=12), st.lists(st.tuples(*[st.integers(0, 12)] * 2), max_size=3)
)
def test_a_token_is_flagged_if_a_span_has_one_of_its_characters(text, spans):
    inside, places = {at for start, end in spans for at in range(start, end)}, token_spans(text)
    assert [is_punctuation(text[start:end]) for start, end in places] == list(map(is_punctuation, tokenize(text)))
    expected = [bool(inside & set(range(a, b))) and not is_punctuation(text[a:b]) for a, b in places]
    assert list(flag_spans(text, spans)) == expected


def test_every_characters_offset_gives_the_words(save, marked):
    rows = [{"text": "A cold soup, a bad day", "text_spans": each} for each in ([0, 2, 3, 4, 5, 15, 16, 17], [])]
    assert list(map(marked, read_pairs(save(rows)))) == [["a cold bad"], [""]]


def test_a_cell_may_hold_several_annotators(save, marked):
    rows = [{"text": "I agree, mostly", "text_spans": [[[0, 1]], [], [[2, 7], [9, 15]]]}]
    assert marked(read_pairs(save(rows))[0]) == ["i", "", "agree mostly"]


@pytest.mark.parametrize(
    ("text", "spans", "cause"),
    [
        ("Really very cold soup", [1, 2], "count words"),
        (["Really", "very", "cold", "soup"], [[1, 3]], "count words"),
        (["I", "agree"], [[0, 1]], "looks like a mask"),
        ("So very cold", [[0, 1, 1]], "looks like a mask"),
    ],
)
def test_numbers_that_count_words_are_not_taken_for_characters(text, spans, cause):
    with pytest.raises(KerasplausError, match=cause):
        read_pairs([{"text": text, "text_spans": spans}])


def test_the_offsets_of_a_short_first_word_are_no_mask(marked):
    cells = {"so dull": [0, 1], "no good at all": [0, 1], "No, thanks": [0, 1], "I": [0]}
    rows = [{"text": text, "text_spans": spans} for text, spans in cells.items()]
    assert list(map(marked, read_pairs(rows))) == [["so"], ["no"], ["no"], ["i"]]


def test_a_spans_text_may_have_had_its_spaces_closed(marked):
    span = {"start": 3, "end": 18, "text": "very cold\\nsoup"}
    assert marked(read_pairs([{"text": "So very  cold\nsoup today", "text_spans": [span]}])[0]) == ["very cold soup"]


@pytest.mark.parametrize(
    "content",
    [
        'text,"Notes, if any",text_spans\n    a b c,,"[[4, 5]]"',
        'label, text,text_spans\nbad,    a b c,"[[4, 5]]"',
        'label, text, text_spans\nbad, a b c, "[[0, 1]]"',
        'label, text, text_spans\nbad, a b c,"[[0, 1]]"',
    ],
)
def test_a_texts_leading_spaces_count_unless_a_space_follows_every_delimiter(write, marked, content):
    assert marked(read_pairs(write(content))[0]) == ["a"]
