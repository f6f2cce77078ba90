import jupytext
import nbclient
import pytest

SCRIPT = "05_heuristic.py"


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial(SCRIPT)


def test_the_worked_example_picks_the_related_words(results):
    premise, hypothesis = results["example"]
    assert premise == pytest.approx([0, 1, 0.53, 0.62, 0, 0, 0.83, 0], abs=0.01)
    assert hypothesis == pytest.approx([0, 1, 0, 0.86, 0], abs=0.01)


def test_the_map_and_the_curves_made_by_hand_give_the_numbers_of_the_package(results):
    assert results["difference_from_package"]["weights"] < 1e-6
    assert results["difference_from_package"]["auroc"] < 1e-3
    assert results["difference_from_package"]["average_precision"] < 1e-3


def test_noise_scores_at_chance_and_the_heuristic_above_it(results):
    assert results["maps"]["random"]["auroc"] == pytest.approx(0.5, abs=0.06)
    assert results["maps"]["random"]["average_precision"] == pytest.approx(results["highlight_rate"], abs=0.06)
    assert results["maps"]["heuristic"]["auroc"] > 0.7


def test_a_file_without_highlights_is_refused_in_one_line(start_tutorial, tmp_path):
    path = tmp_path / "plain.csv"
    path.write_text("premise,hypothesis,label\nA dog runs.,It moves.,entailment\n")
    process = start_tutorial(SCRIPT, "--data", path)
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith(f"Error: {path} has no entailment pair with highlights.")


def test_a_notebook_shows_the_figures_of_the_package_and_of_pyplot_once_each(tutorials_folder, tmp_path):
    source = (tutorials_folder / SCRIPT).read_text(encoding="utf-8")
    source = source.replace("NOTEBOOK_OPTIONS: list[str] = []", 'NOTEBOOK_OPTIONS = ["--quick"]')
    notebook = jupytext.reads(source, fmt="py:percent")

    nbclient.NotebookClient(notebook, kernel_name="python3", timeout=600).execute(cwd=str(tmp_path))

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
