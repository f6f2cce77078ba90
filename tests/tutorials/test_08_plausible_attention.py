import numpy as np
import pytest


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial("08_plausible_attention.py")


@pytest.mark.parametrize("loss", ["highlight", "heuristic", "entropy"])
def test_the_losses_written_by_hand_are_those_of_the_package(results, loss):
    assert results["toy"][loss]["difference_from_package"] < 1e-5


def test_each_loss_alone_leads_to_the_map_that_it_asks_for(results):
    heuristic = np.array([0, 1, 0.53, 0.62, 0, 0, 0.83, 0])
    assert results["toy"]["highlight"]["weights"] == pytest.approx([0, 0.5, 0, 0, 0, 0, 0.5, 0], abs=0.02)
    assert results["toy"]["heuristic"]["weights"] == pytest.approx(heuristic / heuristic.sum(), abs=0.02)
    assert max(results["toy"]["entropy"]["weights"]) > 0.9


def test_training_on_highlights_makes_attention_more_plausible(results):
    before, after = results["models"]["label only"], results["models"]["+ highlights"]
    assert after["average_precision"] > before["average_precision"] + 0.05


def test_deleting_half_of_the_words_lowers_the_probability_of_the_answer(results):
    for model in results["models"].values():
        assert model["falls"]["attention"][-1] > 0
        assert model["falls"]["random"][-1] > 0
