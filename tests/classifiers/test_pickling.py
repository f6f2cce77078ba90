"""A loaded model goes through pickle, as joblib and multiprocessing send it, and is the same model after."""

import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pytest

import kerasplaus
from kerasplaus import KerasplausError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:__array__ implementation")]  # Keras's own

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_3"
STRINGS = [("A man mends a bicycle in Zorblat.", "A man is outside."), ("A dog runs.", "A dog sleeps in a bed.")]
needs_onnx = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the onnx extra")


def examples_for(model):
    return STRINGS if len(model.task.fields) == 2 else [first for first, _ in STRINGS]


@pytest.mark.parametrize(
    "name",
    [
        "one_pass",
        "spans_only",
        *(pytest.param(f"{each}.onnx", marks=needs_onnx) for each in ("one_pass", "spans_only")),
    ],
)
def test_a_used_model_keeps_its_answers_threshold_and_labels_and_needs_no_file(name, tmp_path):
    place = tmp_path / "place"
    place.mkdir()
    (shutil.copy if name.endswith(".onnx") else shutil.copytree)(FIXTURES / name, place / name)
    model = kerasplaus.load(place / name)
    model = kerasplaus.load(place / name, labels=[f"name {number}" for number in range(len(model.labels))])
    model.threshold = 0.8
    expected = model.explain(examples_for(model), check=True)
    joblib.dump(model, tmp_path / "model.joblib")
    shutil.rmtree(place)

    twin = pickle.loads(pickle.dumps(joblib.load(tmp_path / "model.joblib")))
    assert (twin.labels, twin.threshold, twin.methods) == (model.labels, 0.8, model.methods)
    assert twin.record() == model.record()
    for found, right in zip(twin.explain(examples_for(model), check=True), expected, strict=True):
        np.testing.assert_allclose(found.probabilities, right.probabilities, atol=1e-6)
        for field, reading in right.readings.items():
            np.testing.assert_allclose(found.readings[field].weights, reading.weights, atol=1e-6)
            assert found.readings[field].spans == reading.spans


def test_another_process_needs_no_import_to_open_it():
    model = kerasplaus.load(FIXTURES / "spans_only")
    program = "import pickle, sys; model, given = pickle.load(sys.stdin.buffer); print(*model.predict(given).flat)"
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps((model, examples_for(model))))
    np.testing.assert_allclose(list(map(float, printed.split())), model.predict(examples_for(model)).flat, atol=1e-6)


@needs_onnx
def test_an_onnx_file_that_was_replaced_is_not_pickled_in_the_models_place(tmp_path):
    model = kerasplaus.load(shutil.copy(FIXTURES / "one_pass.onnx", tmp_path))
    shutil.copy(FIXTURES / "spans_only.onnx", model.path)
    with pytest.raises(KerasplausError, match="changed or moved since the model was loaded"):
        pickle.dumps(model)
