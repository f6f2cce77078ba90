import pytest
from audited import Mapped, Rule, fair, reviews

from kerasplaus import KerasplausError, Pair, audit


def biased(words):
    return fair(words) - 6 * ("iraq" in words and "w1" not in words)


def test_a_suspect_is_tried_though_the_data_never_has_it():
    found = audit(reviews(highlights=False), model=Rule(biased), suspects=["from Iraq", "from Peru", "from Iraq"])
    iraq, peru = found["suspects"]
    share = sum("w1" not in each.text_tokens for each in reviews() if each.label == "positive") / 60
    assert (iraq["word"], iraq["label"], iraq["count"], iraq["flips"]) == ("from Iraq", "negative", 0, share)
    assert (peru["flips"], found["hides_reasons"], found["exit_code"]) == (0, None, 3)
    assert iraq.keys() == found["shortcuts"][0].keys() and "“from Iraq”" in found["verdict"]


@pytest.mark.parametrize(("max_flips", "code"), [(0.5, 3), (0.99, 0)])
def test_a_suspect_fails_only_above_the_limit(max_flips, code):
    found = audit(reviews(highlights=False), model=Rule(biased), suspects=["Iraq"], max_flips=max_flips)
    assert found["exit_code"] == code


def test_a_suspect_is_reported_in_the_field_where_it_does_most():
    data = [Pair(review.text, review.text) for review in reviews()]
    [row] = audit(data, model=Rule(lambda _, hypothesis: biased(hypothesis)), suspects=["Iraq"])["suspects"]
    assert row["field"] == "hypothesis" and row["flips"] > 0.5


@pytest.mark.parametrize(("count", "budget"), [(10, None), (120, 100)])
def test_a_suspect_that_was_not_tested_does_not_pass(count, budget):
    found = audit(reviews(count), model=Mapped(biased), suspects=["Iraq"], budget=budget)
    assert (found["suspects"][0]["word"], found["suspects"][0]["flips"], found["exit_code"]) == ("Iraq", None, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_has_a_phrase_on_each_line(tmp_path, encoding):
    (tmp_path / "s.txt").write_bytes(" São Tomé \r\n\r\n#Iraq, really\r\n".encode(encoding))
    found = audit(reviews(), model=Rule(biased), suspects=tmp_path / "s.txt")
    assert [row["word"] for row in found["suspects"]] == ["São Tomé", "#Iraq, really"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suspects": "Iraq"}, "no such file.*in Python a list"),
        ({"suspects": ["Iraq", " "]}, "item 2"),
        ({"suspects": [3]}, "is no phrase"),
        ({"suspects": map(str, range(2000))}, "limit of 1,000"),
        ({"max_flips": 20}, "from 0 to 1"),
        ({"max_flips": float("nan")}, "from 0 to 1"),
        ({"budget": 1.5}, "whole number"),
        ({"resume": True}, "--out"),
    ],
)
def test_bad_options_are_refused_before_the_model_runs(options, message):
    model = Rule(fair)
    with pytest.raises(KerasplausError, match=message):
        audit(reviews(), model=model, **options)
    assert model.tokens_read == 0


def test_an_empty_file_is_no_test(tmp_path):
    (tmp_path / "s.txt").write_text("\n")
    with pytest.raises(KerasplausError, match="holds no phrase"):
        audit(reviews(), model=Rule(fair), suspects=tmp_path / "s.txt")
