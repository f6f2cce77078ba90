import sys

import pytest

from kerasplaus.data import parts_of_speech
from kerasplaus.data.parts_of_speech import tag_sentences
from kerasplaus.data.tokens import tokenize


def test_each_of_our_tokens_gets_one_tag():
    pytest.importorskip("en_core_web_sm")
    sentences = ["Two dogs run in the park.", "İzmir isn’t a T-shirt 🙂", "", "Two dogs run in the park."]
    tags = tag_sentences(sentences)
    assert list(map(len, tags)) == [len(tokenize(sentence)) for sentence in sentences]
    assert tags[0] == tags[3] == ["NUM", "NOUN", "VERB", "ADP", "DET", "NOUN", "PUNCT"]


def test_without_spacy_there_are_no_tags(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    monkeypatch.setattr(parts_of_speech, "_tagger", parts_of_speech._tagger.__wrapped__)
    assert tag_sentences(["A dog."]) is None
