import csv

import pytest

SCRIPT = "04_esnli_highlights.py"


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial(SCRIPT)


def test_neutral_premises_have_no_highlights(results):
    assert results["highlight_rate"]["neutral"]["premise"] == 0
    assert results["highlight_rate"]["neutral"]["hypothesis"] > 0.1


def test_highlights_avoid_stop_words(results):
    assert results["stop_word_share"]["highlights"] < results["stop_word_share"]["text"] / 2


def test_a_premise_that_comes_with_every_label_predicts_nothing(results):
    assert results["accuracy"]["premise only"] == pytest.approx(1 / 3)


def test_no_agreement_is_reported_for_one_set_of_highlights(results):
    assert results["agreement"] == {}


def test_agreement_and_the_hypothesis_baseline_on_files_with_known_answers(run_tutorial, tmp_path):
    header = ["gold_label", "Sentence1", "Sentence2"]
    header += [f"Sentence{side}_marked_{annotator}" for annotator in (1, 2, 3) for side in (1, 2)]
    rows = []
    for label, cue in {"entailment": "move", "neutral": "race", "contradiction": "sleep"}.items():
        marked = ["*dogs* run home fast", f"dogs *{cue}*"] * 2 + ["dogs *run* home fast", f"dogs *{cue}*"]
        rows += [[label, "dogs run home fast", f"dogs {cue}", *marked]] * 4
    for split in ("train_1", "dev", "test"):
        with (tmp_path / f"esnli_{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])

    results = run_tutorial(SCRIPT, "--data", tmp_path)

    # Two annotators are alike. The third shares one of two words in six with them: F1 1/2, kappa 1/4.
    assert results["agreement"]["entailment"] == pytest.approx({"f1": 2 / 3, "kappa": 1 / 2})
    assert results["accuracy"]["hypothesis only"] == 1


def test_a_folder_without_the_files_is_refused_in_one_line(start_tutorial, tmp_path):
    process = start_tutorial(SCRIPT, "--data", tmp_path)
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith(f"Error: {tmp_path} has no esnli_train file.")
