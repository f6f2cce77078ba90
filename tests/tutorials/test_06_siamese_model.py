import pytest


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial("06_siamese_model.py")


def test_both_sentences_go_through_the_same_weights(results):
    assert results["weights"]["model"] == results["weights"]["parts"]
    assert results["change_on_swapping"] < 1e-6


def test_padding_does_not_change_the_map(results):
    assert results["change_on_padding"] < 1e-6


def test_the_replicas_compute_the_loss_of_one_device(results):
    assert results["replicas"] >= 2
    assert results["first_loss"]["replicas"] == pytest.approx(results["first_loss"]["one_device"], abs=1e-4)


def test_training_lowers_the_loss_and_keeps_the_replicas_alike(results):
    assert results["loss"][-1] < 0.9 * results["loss"][0]
    assert results["copies_of_w"] == {"count": results["replicas"], "largest_difference": 0}
