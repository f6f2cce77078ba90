from kerasplaus import read_pairs
from kerasplaus.reading.corpus import read_corpus
from kerasplaus.reading.rows import read_rows


def row(text, word, label, answer="accept", who="ann"):
    spans = [{"start": text.index(word), "end": text.index(word) + len(word), "label": "WHY"}]
    return {
        "text": text,
        "spans": spans,
        "accept": [label],
        "answer": answer,
        "_input_hash": len(text),
        "_annotator_id": who,
    }


ROWS = [
    row("Cold soup", "Cold", "bad"),
    row("Great bread", "bread", "bad", "reject"),
    row("Call us", "Call", "good", "ignore"),
    row("Cold soup", "soup", "bad", who="bo"),
    row("Cold soup", "Cold soup", "good", "reject", who="cy"),
]


def test_only_accepted_rows_are_gold_and_annotators_share_a_text(save, marked):
    for columns in (None, {"text_spans": "spans", "label": "accept"}):
        corpus = read_corpus(save(ROWS), columns=columns)
        assert [(text.label, marked(text)) for text in corpus.examples] == [("bad", ["cold", "soup"])]
        assert corpus.skipped == {'the answer "reject"': 1, 'the answer "ignore"': 1}
        assert corpus.cautions[0].endswith('annotations of texts that are kept, for the answer "reject": 1.')


def test_a_rejected_question_does_not_vote():
    questions = [("DOCS", "reject"), ("BUG", "accept")]
    rows = [{"text": "It stops", "label": label, "answer": answer, "_input_hash": 1} for label, answer in questions]
    assert [text.label for text in read_pairs(rows)] == ["BUG"]


def test_one_persons_two_rows_are_not_two_annotators(marked):
    assert list(map(marked, read_pairs([ROWS[0], ROWS[0]]))) == [["cold"], ["cold"]]


def test_no_spans_means_nothing_marked_only_where_spans_were_asked_for(marked):
    plain = {"text": "Fine", "accept": ["good"], "answer": "accept"}
    found = read_pairs([ROWS[0], plain | {"tokens": [{"text": "Fine", "start": 0, "end": 4}]}, plain])
    assert list(map(marked, found)) == [["cold"], [""], []]


def test_predict_still_gets_every_row():
    rows = read_rows(ROWS, with_annotations=False)
    assert [(each.example.text, each.problem) for each in rows] == [(each["text"], None) for each in ROWS]


def test_a_text_that_differs_only_in_its_spaces_is_the_same_text(marked):
    assert list(map(marked, read_pairs([ROWS[0], ROWS[3] | {"text": "Cold\u00a0soup "}]))) == [["cold", "soup"]]
