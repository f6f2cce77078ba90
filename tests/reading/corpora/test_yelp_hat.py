import csv
import gzip
import hashlib
import io
from collections import Counter

import pytest

from kerasplaus import Text, read_pairs
from kerasplaus.reading.corpora.yelp_hat import SPLITS

GOOD = '<span class="active"><i class="x">Good</i></span> <span>food.</span> <span></span>'
ROWS = [
    ["Input.label", "INPUT.TEXT ", "Answer.Q1Answer", "answer.html output"],
    [1, "Good  food.", "yes", GOOD],
    [0, "Too slow", "no", "<span>Too</span> <span></span>"],
    [1.0, " Good food.", "yes", '<span>Good</span> <span class="active">food.</span> <span></span>'],
]


def test_a_reviews_rows_become_its_annotators(server, monkeypatch, caplog):
    text = io.StringIO()
    csv.writer(text).writerows(ROWS)
    monkeypatch.setitem(SPLITS, "test", [server.publish("ham_part1(50words).csv", text.getvalue().encode())])
    assert read_pairs("yelp-hat") == [
        Text("Good  food.", "positive", None, ((True, False, False), (False, True, False))),
        Text("Too slow", "negative"),
    ]
    assert "On line 3, an annotator's highlights have 1 words" in caplog.text


@pytest.mark.parametrize(("part", "reviews"), [(1, 300), (6, 439), (7, 625), (8, 181)])
def test_every_row_of_the_published_files_is_an_annotator(real_data, part, reviews):
    path = real_data / f"yelp_hat/ham_part{part}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = Counter(row["Input.text"] for row in csv.DictReader(file))
    assert [len(review.text_highlights) for review in read_pairs(path)] == list(rows.values())
    assert len(rows) == reviews


@pytest.mark.parametrize(("split", "part"), [("test", 1), ("dev", 7)])
def test_the_recorded_hashes_are_those_of_the_real_files(real_data, split, part):
    data = gzip.decompress((real_data / f"yelp_hat/ham_part{part}.csv.gz").read_bytes())
    assert (len(data), hashlib.sha256(data).hexdigest()) == (SPLITS[split][0].max_bytes, SPLITS[split][0].sha256)
