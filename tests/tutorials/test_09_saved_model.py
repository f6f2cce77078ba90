import pytest


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial("09_saved_model.py")


def test_the_model_exported_by_hand_gives_the_attention_of_keras(results):
    assert results["toy_difference"] < 1e-6


def test_the_signature_is_the_one_in_the_tutorials_table(results):
    assert results["signature"]["inputs"] == {"premise": "string", "hypothesis": "string"}
    assert results["signature"]["outputs"] == {
        "label": "string",
        "probabilities": "float32",
        "unknown_share": "float32",
        "premise_tokens": "string",
        "hypothesis_tokens": "string",
        "premise_attention": "float32",
        "hypothesis_attention": "float32",
    }


def test_the_saved_model_and_the_package_agree_on_every_pair(results):
    assert (results["pairs"], results["tokens_differ"]) == (200, 0)
    assert max(results["largest_difference"].values()) < 1e-4


def test_odd_rows_are_answered_and_only_a_sentence_past_the_limit_is_refused(results):
    assert results["odd_rows_are_finite"]
    assert "over 2048 tokens" in results["too_long"]


def test_the_model_answers_in_a_process_that_cannot_import_the_package(results):
    assert results["alone"]["label"] == "entailment"
    assert results["alone"]["difference"] < 1e-4
