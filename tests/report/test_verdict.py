import pytest

from kerasplaus import read_pairs
from kerasplaus.report.verdict import verdict


@pytest.mark.parametrize(
    ("interval", "headline", "finding"),
    [
        ([0.01, 0.05], "and better than marking every", "does better than marking every"),
        ([-0.01, 0.05], "but not clearly better than marking every", "cannot be told apart from marking every"),
        ([-0.05, -0.01], "but less well than marking every", "does worse than marking every"),
    ],
)
def test_a_difference_is_claimed_only_where_its_interval_leaves_out_zero(scores, interval, headline, finding):
    scores["differences"]["content_words"]["average_precision_interval"] = interval
    found = verdict(scores)
    assert headline in found.headline
    assert finding in " ".join(found.findings)


@pytest.mark.parametrize(("interval", "words"), [([0.49, 0.9], "no better than"), ([0.3, 0.4], "worse than")])
def test_the_interval_decides_the_comparison_with_chance(scores, interval, words):
    scores["maps"]["heuristic"]["auroc_interval"] = interval
    assert verdict(scores).headline.endswith(f"{words} chance.")


def test_many_pairs_on_a_few_premises_get_no_verdict(study_of):
    pairs = [pair for pair in read_pairs("sample") if pair.label == "entailment"][:2]
    scores = study_of(pairs * 10).scores
    scores["differences"]["content_words"]["average_precision_interval"] = [0.1, 0.2]
    found = verdict(scores)
    assert found.headline.startswith("No verdict")
    assert "better" not in " ".join(found.findings)


def test_the_sample_is_called_model_labelled(scores):
    findings = " ".join(verdict(scores).findings)
    assert "model-labelled" in findings and "annotator" not in findings and "human" not in findings


def test_without_highlights_the_verdict_is_about_the_heuristic(study_of):
    found = verdict(study_of([("A dog runs in the park.", "An animal is outside.")]).scores)
    assert "heuristic score is above" in found.findings[0]
    assert "highlights" not in " ".join([found.headline, *found.findings])
