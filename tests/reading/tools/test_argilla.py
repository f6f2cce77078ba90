import json

import pytest

from kerasplaus import KerasplausError, read_pairs
from kerasplaus.reading.corpus import read_corpus

COLD, SOUP = ([{"label": "why", "start": start, "end": start + 4}] for start in (0, 5))


def flat(question, *responses):
    users, values, statuses = map(list, zip(*responses, strict=True))
    return {
        f"{question}.responses{end}": cell for end, cell in [("", values), (".users", users), (".status", statuses)]
    }


def test_each_users_submitted_responses_are_an_annotator(save, marked):
    rows = [
        {"id": "a", "text": "Cold soup", "why.suggestion": SOUP}
        | flat("mood", ("ann", "bad", "submitted"), ("cy", "good", "draft"), ("bo", "bad", "submitted"))
        | flat("why", ("cy", SOUP, "draft"), ("bo", SOUP, "submitted"), ("ann", COLD, "submitted")),
        {"id": "b", "text": "Fine soup"} | flat("mood", ("ann", "good", "discarded")),
        {"id": "c", "text": "Warm soup"},
    ]
    corpus = read_corpus(save(rows))
    assert [(text.id, text.label, marked(text)) for text in corpus.examples] == [("a", "bad", ["cold", "soup"])]
    assert corpus.skipped == {"a response that was not submitted": 1, "no label": 1}


def test_the_nested_export_has_the_same_names(write, marked, caplog):
    answers = {"why": COLD, "mood": "bad", "comment": "Not sure"}
    responses = {question: [{"value": value, "user_id": "ann"}] for question, value in answers.items()}
    path = write(json.dumps([{"id": "a", "fields": {"text": "Cold soup"}, "metadata": {}, "responses": responses}]))
    with pytest.raises(KerasplausError, match=r'"comment.responses" could hold the label.* label=mood.responses'):
        read_pairs(path)
    [text] = read_pairs(path, columns={"label": "mood.responses"})
    assert (text.label, marked(text)) == ("bad", ["cold"])


def test_a_column_of_responses_alone_is_enough(marked):
    [text] = read_pairs([{"text": "Cold soup", "label": "bad", "why.responses": [COLD, []]}])
    assert (text.label, marked(text)) == ("bad", ["cold", ""])
