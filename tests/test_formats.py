"""What a release stored must open in every later one. Never regenerate these fixtures: add a folder beside them."""

import json
import re
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from packaging.version import Version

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


@pytest.mark.skipif(Version(keras.version()) < Version("3.16"), reason="Keras opens no file that a newer Keras saved")
def test_a_keras_file_with_our_layers_gives_the_stored_outputs():
    assert kerasplaus.PackedEncoder  # the first use of a layer registers them all
    stored, model = json.loads((STORED / "block.json").read_text()), keras.saving.load_model(STORED / "block.keras")
    both = keras.Model(model.input, [model.output, model.get_layer("attention_weight").output])
    for found, key in zip(both(np.array(stored["ids"])), ("probabilities", "attention"), strict=True):
        np.testing.assert_allclose(found, stored[key], atol=1e-6)


def test_format_1_maps_can_be_scored_again():
    stored = json.loads((STORED / "scores/scores.json").read_text())
    again = kerasplaus.score(STORED / "pairs.csv", model=None, maps={"old": STORED / "scores/maps.jsonl"})
    assert again["maps"]["old"]["auroc"] == pytest.approx(stored["maps"]["attention"]["auroc"])


@pytest.fixture(scope="module")
def scored_again(tmp_path_factory):
    """The run that made `every_option`, repeated."""
    folder = tmp_path_factory.mktemp("new")
    kerasplaus.score(
        STORED / "every_option/pairs.csv",
        model="paper",
        labels="entailment,contradiction",
        threshold=0.3,
        seed=7,
        truth="majority",
        faithfulness=True,
        explainers="gradient,integrated_gradients,erasure",
        maps={"mine": STORED / "every_option/mine.jsonl"},
        merge="sum",
        columns={"premise": "first", "hypothesis": "second"},
        label_order=["contradiction", "entailment", "neutral"],
        out=folder,
    )
    return folder


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in leaves(item, f"{path}/{key}").items()}


@pytest.mark.parametrize(("name", "tolerance"), [("scores.json", 1e-5), ("maps.jsonl", 1e-3)])
def test_a_run_with_every_option_keeps_every_stored_key_and_figure(scored_again, name, tolerance):
    """The tolerances are for float32 on another processor. Rescaling a map magnifies its rounding errors."""
    texts = [(folder / name).read_text() for folder in (STORED / "every_option", scored_again)]
    old, new = (
        leaves(json.loads(t) if name == "scores.json" else list(map(json.loads, t.splitlines()))) for t in texts
    )
    old = {key: value for key, value in old.items() if not re.match("/(notes|version|format)|.*part_of_speech", key)}
    assert {key: new.get(key, "absent") for key in old} == pytest.approx(old, abs=tolerance)


def test_a_run_with_every_option_writes_every_stored_file(scored_again):
    names = (STORED / "every_option/files.txt").read_text().split()
    assert [name for name in names if not (scored_again / name).is_file()] == []


def test_an_old_score_folder_is_paired_with_a_new_one(scored_again):
    [difference] = kerasplaus.compare([STORED / "every_option", scored_again])["differences"]
    assert difference["paired"]
    assert difference["accuracy_interval"] == [0, 0]
    for name in ("attention", "erasure", "mine"):
        assert difference["maps"][name]["comprehensiveness_interval"] == pytest.approx([0, 0], abs=1e-5)


def test_a_format_1_checkpoint_resumes_to_the_stored_model(tmp_path):
    shutil.copy(STORED / "checkpoint.npz", tmp_path)
    data = STORED / "pairs.csv"
    resumed = kerasplaus.fit(data, tmp_path, dev=data, settings=SETTINGS, vectors=STORED / "vectors.txt", resume=True)
    ours, theirs = (model.folder.training["history"] for model in (resumed, kerasplaus.load(STORED / "model")))
    assert ours[0] == theirs[0]
    assert ours[1]["loss"] == pytest.approx(theirs[1]["loss"], rel=0.05)


def test_a_format_1_model_has_one_row_for_all_unknown_words_and_a_sensible_threshold():
    model = kerasplaus.load(STORED / "model")
    assert [ids.tolist() for ids in model.encode([("zorblat", "quimble")])] == [[[1]], [[1]]]
    assert model.threshold == 0.33


def test_a_format_2_model_gives_the_stored_answers_and_its_scores_pair_with_new_ones(tmp_path):
    folder = STORED.with_name("format_2")
    model, stored = (
        kerasplaus.load(folder / "model"),
        json.loads((folder / "explained.json").read_text(encoding="utf-8")),
    )
    assert stored["unknown_words"]
    assert leaves(model.explain([stored["text"]])[0].to_dict()) == pytest.approx(leaves(stored), abs=1e-5)
    kerasplaus.score(folder / "texts.csv", model=model, out=tmp_path)
    [difference] = kerasplaus.compare([folder / "scores", tmp_path])["differences"]
    assert difference["main_map"]["auroc_interval"] == pytest.approx([0, 0], abs=1e-6)
