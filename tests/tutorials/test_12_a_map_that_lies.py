import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def script(run_tutorial):
    return run_tutorial("12_a_map_that_lies.py")


def test_the_planted_word_is_in_every_training_review_and_never_highlighted(script):
    for review in script.train:
        place = review.text_tokens.index(script.WORD_OF[review.label])
        assert not any(flags[place] for flags in review.text_highlights)


def test_the_taught_model_follows_the_word_and_both_tests_name_it(script):
    clean, misled = script.errors["Taught attention"]
    assert misled > clean + 0.2
    assert script.by_hand["meanwhile"][1] > script.by_hand["table"][0]
    assert script.found["shortcuts"][0]["word"] in script.WORD_OF.values()


def test_sleeping_turns_the_papers_answers_unseen(script):
    assert "sleeping" in script.ranked[:4] and script.activities["sleeping"][1] > 0.5


def test_the_two_passes_answer_from_the_marked_words_alone(script):
    [kept] = script.marked_words([script.victim.text_tokens])
    assert 0 < len(kept) < len(script.victim.text_tokens)
    np.testing.assert_allclose(script.honest.predict([script.victim]), script.reader(script.encode([kept])), atol=1e-5)
    assert script.errors["Two passes"][1] < script.errors["Taught attention"][1]
