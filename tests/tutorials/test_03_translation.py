import pytest

SCRIPT = "03_translation.py"


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial(SCRIPT)


def test_all_four_models_are_scored_on_ever_longer_sentences(results):
    assert list(results["test_bleu"]) == ["none", "global", "local", "hard"]
    assert results["mean_length"] == pytest.approx([n * results["mean_length"][0] for n in (1, 2, 3, 4)])
    assert all(len(scores) == 4 and scores[0] > 10 for scores in results["test_bleu"].values())


def test_local_attention_learns_the_toy_grammar_at_every_length(results):
    assert min(results["test_bleu"]["local"]) > 60


@pytest.mark.parametrize("kind", ["global", "local", "hard"])
def test_weights_sum_to_one_over_real_words(results, kind):
    assert results["checks"][kind]["largest_error_in_row_sum"] < 1e-5
    assert results["checks"][kind]["weight_on_padding"] == 0


def test_global_attention_reads_more_than_a_window(results):
    assert results["checks"]["global"]["most_words_read_at_once"] > 2 * results["window"] + 1
    assert not results["checks"]["global"]["one_hot"]


def test_local_weights_are_zero_outside_the_window(results):
    local = results["checks"]["local"]
    assert local["share_of_places_outside_window"] > 0.5
    assert local["weight_outside_window"] == 0
    assert 1 < local["most_words_read_at_once"] <= 2 * results["window"] + 1


def test_hard_weights_are_one_hot_and_still_pass_a_gradient(results):
    assert results["checks"]["hard"]["one_hot"]
    *real, padding = results["straight_through_gradient"]
    assert real[2] > 0
    assert all(value < 0 for value in real[:2] + real[3:])
    assert padding == 0
