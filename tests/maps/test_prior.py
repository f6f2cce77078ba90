import pytest

import kerasplaus
from kerasplaus import Text
from kerasplaus.data.texts import Texts
from kerasplaus.maps.prior import word_prior
from kerasplaus.reading.corpus import read_corpus


def test_a_word_gets_its_smoothed_rate_and_a_new_word_the_rate_of_all():
    prior = [
        Text("good food", text_highlights=((True, False), (True, True))),
        Text("Good place", text_highlights=((False, False),)),
        Text("good good"),  # nobody annotated it
    ]
    rate = 1.5 / 4
    expected = [(1 + 2 * rate) / 4, (0.5 + 2 * rate) / 3, rate]
    assert word_prior(Texts.of([Text("GOOD food here")]), read_corpus(prior)) == pytest.approx(expected)


def test_a_prior_that_holds_the_scored_texts_gets_a_warning():
    scores = kerasplaus.score("sample:reviews", model=None, prior="sample:reviews")
    assert (scores["prior"], scores["map_sources"]["word_prior"]) == ("sample:reviews", "baseline")
    assert any("120 of the 120 scored texts are in the --prior data" in note for note in scores["notes"])


def test_the_prior_on_yelp(real_data):
    folder = real_data / "yelp_hat"
    scores = kerasplaus.score(
        folder / "ham_part1.csv.gz", model=None, truth="majority", prior=folder / "train_votes.jsonl.gz"
    )
    assert (scores["pairs"], scores["highlight_rate"]) == (300, pytest.approx(0.188, abs=1e-3))
    assert scores["maps"]["word_prior"]["average_precision"] == pytest.approx(0.614, abs=0.01)
