import numpy as np
import pytest

SCRIPT = "02_imdb_sentiment.py"


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial(SCRIPT)


@pytest.mark.parametrize("kind", ["attention", "dense"])
def test_each_model_has_250_000_parameters_and_learns_the_made_up_reviews(results, kind):
    assert results["parameters"][kind] == pytest.approx(250_000, rel=0.005)
    assert results["mean_test_accuracy"][kind] > 0.85


@pytest.mark.parametrize("kind", ["attention", "dense"])
def test_the_epoch_is_chosen_on_held_out_reviews(results, kind):
    (run,) = results["runs"][kind]
    assert run["epoch"] == np.argmax(run["val_accuracy"]) + 1


def test_padding_gets_no_attention(results):
    assert results["weight_on_padding"] == 0


def test_a_file_with_other_labels_is_refused_in_one_line(start_tutorial, tmp_path):
    (tmp_path / "train.jsonl").write_text('{"text": "Fine.", "label": "maybe"}\n')
    process = start_tutorial(SCRIPT, "--data", tmp_path)
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith(f"Error: {tmp_path / 'train.jsonl'}: every line must be")
    assert "Traceback" not in process.stderr
