import json

import jupytext
import nbclient
import pytest

SCRIPT = "01_attention_block.py"


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial(SCRIPT)


def test_training_moves_attention_to_the_fact_that_holds_the_answer(results):
    assert results["untrained"]["weight_on_right_fact"] == pytest.approx(1 / 7, abs=0.02)
    assert results["trained"]["weight_on_right_fact"] > 0.7
    assert results["trained"]["accuracy"] > 0.95


def test_padding_without_a_mask_loses_the_question_and_takes_weight(results):
    assert results["padded"]["accuracy"] < 0.5
    assert results["query_repaired"]["accuracy"] > 0.9
    assert results["query_repaired"]["weight_on_padding"] > 0


def test_with_the_mask_padding_changes_nothing(results):
    assert results["masked"]["weight_on_padding"] == 0
    assert results["masked"]["largest_change_in_a_weight"] < 1e-5


def test_the_block_built_by_hand_gives_the_numbers_of_the_package(results):
    assert results["difference_from_package"]["weights"] < 1e-5
    assert results["difference_from_package"]["probabilities"] < 1e-5


def test_a_longer_sentence_than_any_in_training_is_answered(results):
    assert results["own_question"]["answer"] == 9


def test_a_mistyped_option_is_an_error(start_tutorial):
    process = start_tutorial(SCRIPT, "--qiuck")
    assert process.returncode == 2
    assert "unrecognized arguments: --qiuck" in process.stderr


def test_it_runs_as_a_notebook_and_shows_its_figure(tutorials_folder, tmp_path):
    source = (tutorials_folder / SCRIPT).read_text(encoding="utf-8")
    source = source.replace("NOTEBOOK_OPTIONS: list[str] = []", 'NOTEBOOK_OPTIONS = ["--quick"]')
    notebook = jupytext.reads(source, fmt="py:percent")

    nbclient.NotebookClient(notebook, kernel_name="python3", timeout=600).execute(cwd=str(tmp_path))

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1
    assert json.loads((tmp_path / "out/tutorials/01/results.json").read_text())["trained"]["accuracy"] > 0.95
