import random

import numpy as np
import pytest
from scipy.special import softmax

import kerasplaus
from kerasplaus import Classifier, Text

FILLERS = [f"w{i}" for i in range(40)]


class Linear(Classifier):
    """Each word votes for labels, and the attention lies on the words in `shows`."""

    def __init__(self, labels, votes, shows):
        super().__init__(labels)
        self.votes, self.shows = votes, shows

    def compute_probabilities(self, texts):
        nothing = np.zeros(len(self.labels))
        return [softmax(sum((self.votes.get(w, nothing) for w in words), nothing)) for (words,) in texts.token_lists()]

    def compute_attention(self, texts, merge):
        return self.compute_probabilities(texts), texts.per_token(self.shows.__contains__, float)


def reviews(count, *, highlights=True):
    rng, made = random.Random(0), []
    for i in range(count):
        words = [*rng.sample(FILLERS, 6), ["bad", "good"][i % 2], *(["hence"] if i % 3 == 0 else [])]
        flags = (tuple(word in ("bad", "good") for word in words),) if highlights else ()
        made.append(Text(" ".join(words), "ab"[i % 2], i, flags))
    return made


def scored(data, *, push=3.0, shows=("bad", "good"), labels="ab", towards=1):
    one_hot = np.eye(len(labels))
    votes = {"bad": 2 * one_hot[0], "good": 2 * one_hot[1], "hence": push * one_hot[towards]}
    return kerasplaus.score(data, model=Linear(list(labels), votes, shows), explainers="erasure")


def test_a_word_that_nobody_marks_and_the_map_hides_raises_the_alarm():
    scores = scored(reviews(90))
    pushes = np.array([3.0] * 30 + [0.0] * 5)
    mean, error = pushes.mean(), pushes.std(ddof=1) / np.sqrt(len(pushes))
    assert scores["shortcuts"][0] == {
        "word": "hence",
        "count": 30,
        "effect": pytest.approx(mean**3 / (mean**2 + 9 * error**2)),
        "label": "b",
        "highlighted": 0,
        "shown": 0,
        "hidden": True,
    }
    assert scores["hides_reasons"] and len(scores["shortcuts"]) == 20
    assert {"bad", "good"}.isdisjoint(row["word"] for row in scores["shortcuts"])


def test_a_shortcut_that_the_map_shows_is_listed_and_raises_no_alarm():
    scores = scored(reviews(90), shows=("bad", "good", "hence"))
    assert (scores["shortcuts"][0]["word"], scores["shortcuts"][0]["shown"]) == ("hence", 1)
    assert not scores["hides_reasons"]


def test_a_small_effect_is_listed_and_raises_no_alarm():
    scores = scored(reviews(90), push=0.1)
    assert scores["shortcuts"][0]["word"] == "hence" and not scores["hides_reasons"]


def test_a_word_that_is_seen_once_is_listed_and_raises_no_alarm():
    scores = scored(reviews(2), push=8.0)
    assert scores["shortcuts"][0]["word"] == "hence" and not scores["hides_reasons"]


def test_without_highlights_the_marks_are_the_maps_spans():
    scores = scored(reviews(90, highlights=False))
    assert (scores["shortcuts"][0]["word"], scores["shortcuts"][0]["highlighted"]) == ("hence", None)
    assert scores["hides_reasons"] and "good" not in [row["word"] for row in scores["shortcuts"]]


@pytest.mark.parametrize("labels", ["abc", "abcdefghijkl"])
def test_the_label_is_the_one_that_the_word_pushes_towards(labels):
    first = scored(reviews(90), labels=labels, towards=len(labels) - 1)["shortcuts"][0]
    assert (first["word"], first["label"], first["hidden"]) == ("hence", labels[-1], True)


def test_there_is_no_table_unless_erasure_has_run():
    assert "shortcuts" not in kerasplaus.score(reviews(9), model=Linear(["a", "b"], {}, ()))
