import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import kerasplaus
from kerasplaus import Pair
from kerasplaus.data.task import LABELS
from kerasplaus.errors import KerasplausError
from kerasplaus.reading import corpus as corpus_module
from kerasplaus.reading.corpus import read_corpus, read_pairs

HEADER = "premise,hypothesis,label\n"
MIXED = HEADER + "a,b,-\nc,d,neutral\n\ne,,neutral\nf,g,\nh,i,entailment\n"


def test_skipped_rows_are_counted_aloud(write, caplog):
    corpus = read_corpus(write(MIXED))
    assert [pair.premise for pair in corpus.examples] == ["c", "h"]
    assert (corpus.name, corpus.row_numbers, corpus.rows) == ("pairs.csv", [1, 4], 5)
    assert corpus.skipped == {"no label": 2, "empty hypothesis": 1}
    assert "skipped 3 of 5 rows: 2 with no label (lines 2, 6); 1 with empty hypothesis (line 5)" in caplog.text


def test_limit_counts_usable_pairs_and_stops_reading(write):
    corpus = read_corpus(write(MIXED + "j,k,maybe\n"), limit=1)
    assert ([pair.premise for pair in corpus.examples], corpus.rows, corpus.skipped) == (["c"], 2, {"no label": 1})


@pytest.mark.parametrize("text", ["premise,hypothesis\na,b\nc,d\n", HEADER + "a,b,-1\nc,d,-1\n"])
def test_a_file_without_labels_gives_unlabelled_pairs(write, text):
    assert [pair.label for pair in read_pairs(write(text))] == [None, None]
    assert read_corpus(write(text), limit=1).rows == 1


@pytest.mark.parametrize("text", ["", "\n\n", HEADER, HEADER + "a,,neutral\n", "[]"])
def test_no_usable_pair_is_an_error(write, text):
    with pytest.raises(KerasplausError, match="no usable pairs"):
        read_corpus(write(text))


def test_a_row_that_cannot_be_aligned_keeps_its_label(write, caplog):
    corpus = read_corpus(
        write("premise,hypothesis,label,premise_marked,hypothesis_marked\na b,c,e,*a b,*c*\nd,f,e,*d*,f\n")
    )
    pair, _ = corpus.examples
    assert (pair.label, pair.premise_highlights, pair.hypothesis_highlights) == ("entailment", (), ())
    assert corpus.unaligned == 1
    assert "could not be aligned with their sentences (line 2)" in caplog.text


def test_the_hash_follows_the_content_and_not_its_spelling(write):
    def sha256(text):
        return read_corpus(write(text)).sha256

    plain = sha256(HEADER + "a b,c,neutral\n")
    assert sha256('{"sentence1": "a  b", "sentence2": "c", "label": "N"}') == plain
    assert sha256(HEADER + "a b,c,entailment\n") != plain
    assert sha256(HEADER + "a,b c,neutral\n") != plain
    assert sha256("premise,hypothesis,label,hypothesis_marked\na b,c,neutral,*c*\n") != plain


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CHARACTERS"])
def test_more_data_than_memory_should_hold_is_refused(write, monkeypatch, limit):
    monkeypatch.setattr(corpus_module, limit, 10)
    with pytest.raises(KerasplausError, match="over the limit"):
        read_corpus(write(HEADER + "a,b,neutral\n" * 11))


def test_the_sample_is_balanced_and_follows_the_conventions_of_esnli():
    corpus = read_corpus("sample")
    assert Counter(pair.label for pair in corpus.examples) == dict.fromkeys(LABELS, 67)
    assert (corpus.name, corpus.skipped, corpus.unaligned) == ("sample", {}, 0)
    for pair in corpus.examples:
        assert any(pair.premise_highlights[0]) == (pair.label != "neutral"), pair.id
        assert any(pair.hypothesis_highlights[0]), pair.id


def test_reading_imports_no_tensorflow():
    program = (
        "import sys; from kerasplaus.reading import corpus, pretrained_vectors; corpus.read_pairs('sample'); "
        "sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("split", "pairs", "tokens", "rate"), [("test", 9824, 232_334, 0.1824), ("dev", 9842, 233_335, 0.1821)]
)
def test_the_official_files_give_the_reference_figures(real_data, split, pairs, tokens, rate):
    corpus = read_corpus(real_data / "esnli" / f"esnli_{split}.csv.gz")
    flags = [flag for pair in corpus.examples for flag in pair.premise_highlights[0] + pair.hypothesis_highlights[0]]
    assert (len(corpus.examples), len(flags), round(sum(flags) / len(flags), 4)) == (pairs, tokens, rate)
    assert {len(pair.premise_highlights) for pair in corpus.examples} == {3}


def test_a_users_file_is_not_taken_for_the_sample(write):
    corpus = read_corpus(str(write(HEADER + "a,b,neutral\n", "sample")))
    assert (corpus.name, corpus.is_sample) == ("./sample", False)


@pytest.mark.parametrize("limit", [0, -1, 1.5])
@pytest.mark.parametrize("source", ["sample", [("a", "b")]])
def test_a_limit_is_a_whole_number_from_one(source, limit):
    with pytest.raises(KerasplausError, match="The limit is"):
        read_corpus(source, limit=limit)


def test_numpy_values_are_taken_and_a_missing_sentence_is_named():
    assert read_pairs(np.array([["a", "b"]])) == [Pair("a", "b")]
    assert type(Pair("a", "b", id=np.int64(7)).id) is int
    with pytest.raises(KerasplausError, match="The premise is a NoneType"):
        Pair(None, "a")


def test_a_column_of_texts_is_taken_and_anything_else_is_named():
    assert read_pairs(np.array([["a"], ["b"]])) == [kerasplaus.Text("a"), kerasplaus.Text("b")]
    with pytest.raises(KerasplausError, match="Item 1 is not a text or a pair"):
        read_pairs(np.array([["a", "b", "c"]]))


def test_a_sentence_that_nobody_annotated_keeps_the_hash_that_stored_runs_hold():
    rows = [
        {"premise": "A dog.", "hypothesis": "It is.", "label": "e", "hypothesis_marked_1": "*It* is."},
        {"premise": "A cat.", "hypothesis": "It is.", "label": "c", "hypothesis_marked_1": "*It* is."},
    ]
    rows[0] |= {"premise_marked_2": "A *dog*.", "hypothesis_marked_2": "It *is*."}
    corpus = read_corpus(rows)
    assert [pair.premise_highlights for pair in corpus.examples] == [((), (False, True, False)), ()]
    assert corpus.sha256 == "d2574652553b46dd4a1c428e08fe2f347df832b5d336a2b7b98363659517e2c1"
