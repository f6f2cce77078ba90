"""What a release stored must open in every later one. Never regenerate these fixtures: add a folder beside them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kerasplaus

STORED = Path(__file__).parent / "fixtures" / "format_1"
SETTINGS = kerasplaus.Settings(
    units=2, attention_units=3, hidden_units=3, align=True, epochs=2, batch_size=4, highlight_weight=1.0
)


def test_a_format_1_model_gives_the_stored_attention_and_scores():
    pairs, model = kerasplaus.read_pairs(STORED / "pairs.csv"), kerasplaus.load(STORED / "model")
    assert model.settings == SETTINGS
    lines = map(json.loads, (STORED / "scores/maps.jsonl").read_text().splitlines())
    for explanation, line in zip(model.explain(pairs), lines, strict=True):
        np.testing.assert_allclose(explanation.premise_weights, line["premise_weights"], atol=1e-5)
    assert kerasplaus.score(pairs, model=model)["seen_in_training"] == 4


def test_format_1_scores_compare_with_new_ones():
    stored = json.loads((STORED / "scores/scores.json").read_text())
    again = kerasplaus.score(STORED / "pairs.csv", model=None, maps={"old": STORED / "scores/maps.jsonl"})
    assert again["maps"]["old"]["auroc"] == pytest.approx(stored["maps"]["attention"]["auroc"])
    assert stored.keys() <= again.keys()
    [difference] = kerasplaus.compare([STORED / "scores"] * 2)["differences"]
    assert difference["maps"]["attention"]["auroc_interval"] == [0, 0]


def test_a_format_1_checkpoint_resumes_to_the_stored_model(tmp_path):
    shutil.copy(STORED / "checkpoint.npz", tmp_path)
    data = STORED / "pairs.csv"
    resumed = kerasplaus.fit(data, tmp_path, dev=data, settings=SETTINGS, vectors=STORED / "vectors.txt", resume=True)
    ours, theirs = (model.folder.training["history"] for model in (resumed, kerasplaus.load(STORED / "model")))
    assert ours[0] == theirs[0]
    assert ours[1]["loss"] == pytest.approx(theirs[1]["loss"], rel=0.05)
