"""`explain` answers its own check."""

import pytest
from audited import FILLERS, Mapped, Rule, fair, follows_marble, when

from kerasplaus import wrap


def explained(model, example, **options):
    [explanation] = model.explain([example], check=True, **options)
    return explanation


@pytest.mark.parametrize(
    ("log_odds", "text", "conclusion"),
    [
        (when(lambda words: "good" in words), "a good soup", "So the marked words decide."),
        (when(lambda words: "bad" not in words), "a good soup", "but the model gives it without them too"),
        (when(lambda words: "good" in words and len(words) > 1), "a good soup", "the marked words, and others too"),
        (when(lambda words: {"a", "soup"} & set(words)), "a good soup", "So the marked words do not decide"),
        (fair, "a soup", "No word is marked"),
    ],
)
def test_the_check_says_whether_the_marked_words_decide(log_odds, text, conclusion):
    found = explained(Mapped(log_odds), text)
    assert conclusion in found.check and conclusion in found.as_text() and found.deciding_word is None


@pytest.mark.parametrize(("text", "method"), [("bad marble soup", "erasure"), ("bad marble soup, marble", "shap")])
def test_an_unmarked_word_that_decides_is_named_with_a_method_that_marks_it(text, method):
    model = Mapped(follows_marble)
    assert explained(model, text).conclusion == (
        f"An unmarked word decides: without “marble”, the answer is negative (88%). The method {method} shows it."
    )
    assert [4, 10] in explained(model, text, method=method).text_spans


def test_in_a_pair_it_is_the_word_of_one_field():
    model = Mapped(when(lambda premise, hypothesis: "marble" in hypothesis))
    assert "without “marble” in the hypothesis" in explained(model, ("good marble", "good marble")).conclusion


def test_a_long_text_costs_far_less_than_a_pass_for_each_word():
    model, words = Mapped(follows_marble), [f"{word}x{n}" for word in FILLERS for n in range(30)]
    found = explained(model, " ".join([*words[:700], "marble bad", *words[700:]]))
    assert found.deciding_word.word == "marble" and model.tokens_read < 40 * len(words)


def test_a_list_costs_two_more_passes_and_no_more():
    model = Mapped(follows_marble)
    found = model.explain([f"bad marble soup {n}" for n in range(100)], check=True)
    assert "do not decide" in found[0].conclusion and model.tokens_read < 3 * 400


@pytest.mark.parametrize("method", ["erasure", "lime", "shap", "attention"])
def test_the_only_word_of_a_text_is_marked_if_it_matters(method):
    found = explained(Mapped(when(lambda words: "good" in words)), "good", method=method)
    assert found.text_weights[0] > 0 and found.text_spans == [[0, 4]]
    assert found.conclusion == "So the marked words decide."


def test_the_only_word_is_not_marked_if_it_does_not_matter():
    assert explained(Rule(fair), "soup").text_spans == []
    assert explained(wrap(lambda texts: [[0.3, 0.7]] * len(texts), ["a", "b"]), "soup").text_weights == [0]
