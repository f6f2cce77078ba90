import json
import shutil

import numpy as np
import pytest

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import read_pairs
from kerasplaus.workflows.compare import compare
from kerasplaus.workflows.score import score

SAMPLE = read_pairs("sample", limit=90)


def noisy_highlights(strength):
    """The same noise for every strength, so that two runs rise and fall together."""
    random, records = np.random.default_rng(0), []
    for pair in SAMPLE:
        records.append({})
        for side in ("premise", "hypothesis"):
            flags = np.array(getattr(pair, f"{side}_highlights")[0])
            records[-1][f"{side}_tokens"] = getattr(pair, f"{side}_tokens")
            records[-1][f"{side}_weights"] = random.normal(size=len(flags)) + strength * flags
    return records


def run(folder, data=SAMPLE, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kerasplaus.report.writing.write_report", lambda study, folder: None)
        score(data, model=None, out=folder, **options)
    return folder


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    return run(tmp_path_factory.mktemp("runs") / "weak", maps={"mine": noisy_highlights(1.0)})


@pytest.fixture
def copy(weak, tmp_path):
    return shutil.copytree(weak, tmp_path / "copy")


def test_a_small_steady_gain_is_found_although_the_two_intervals_overlap(weak, tmp_path):
    strong = run(tmp_path / "strong", maps={"mine": noisy_highlights(1.1), "reference": noisy_highlights(1.0)})
    comparison = compare([weak, strong])
    assert [each["name"] for each in comparison["runs"]] == ["weak", "strong"]
    first, second = (each["scores"] for each in comparison["runs"])
    (difference,) = comparison["differences"]
    assert (difference["run"], difference["against"], difference["paired"]) == ("strong", "weak", True)
    assert second["maps"]["mine"]["auroc_interval"][0] < first["maps"]["mine"]["auroc_interval"][1]
    assert difference["maps"]["mine"]["auroc_interval"][0] > 0
    assert difference["maps"]["mine"] == second["differences"]["reference"]  # the same pairing, within one run
    assert difference["maps"]["heuristic"]["auroc_interval"] == [0, 0]
    assert "reference" not in difference["maps"]
    assert difference["accuracy"] is None
    assert comparison["notes"] == []
    assert str(tmp_path) not in json.dumps(comparison, allow_nan=False)


@pytest.mark.parametrize(
    ("options", "reason"), [({"data": SAMPLE[:30]}, "different data"), ({"labels": "contradiction"}, "different pairs")]
)
def test_runs_on_different_tasks_get_differences_without_intervals(weak, tmp_path, options, reason, caplog):
    comparison = compare([weak, run(tmp_path / "other", **options)])
    first, second = (each["scores"]["maps"]["heuristic"]["auroc"] for each in comparison["runs"])
    (difference,) = comparison["differences"]
    assert not difference["paired"]
    assert difference["maps"]["heuristic"]["auroc"] == second - first
    assert difference["maps"]["heuristic"]["auroc_interval"] is None
    assert reason in comparison["notes"][0]
    assert reason in caplog.text


def test_runs_against_different_truths_are_not_paired(tmp_path):
    plain = [(pair.premise, pair.hypothesis) for pair in SAMPLE]
    (tmp_path / "vectors.txt").write_text("dog 1 0\nman 0 1\n")
    runs = [run(tmp_path / "a", plain), run(tmp_path / "b", plain, vectors=tmp_path / "vectors.txt")]
    assert "different truths" in compare(runs)["notes"][0]


def test_each_run_keeps_its_own_threshold_and_a_note_says_so(weak, tmp_path):
    comparison = compare([weak, run(tmp_path / "low", threshold=0.2)])
    first, second = (each["scores"]["maps"]["heuristic"]["token_f1"] for each in comparison["runs"])
    assert comparison["differences"][0]["maps"]["heuristic"]["token_f1"] == pytest.approx(second - first)
    assert "threshold 0.2" in comparison["notes"][0]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda path: path.unlink(), "cannot read its maps.jsonl"),
        (lambda path: path.write_text(""), "damaged"),
        (lambda path: path.write_text(path.read_text()[:-40]), "damaged"),
        (lambda path: path.write_text(path.read_text().replace('"uniform":[0.0', '"uniform":[1.0')), "does not give"),
    ],
)
def test_lost_or_changed_maps_cost_only_the_intervals(weak, copy, damage, reason):
    damage(copy / "maps.jsonl")
    comparison = compare([weak, copy, weak])
    assert [difference["paired"] for difference in comparison["differences"]] == [False, True]
    assert len({each["name"] for each in comparison["runs"]}) == 3
    assert reason in comparison["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 99}', "format 99 is newer"),
        ("{", "not valid JSON"),
        ("[]", "not kerasplaus"),
        ('{"format": 1}', "not kerasplaus"),
    ],
)
def test_unreadable_scores_are_an_error(weak, copy, text, message):
    (copy / "scores.json").write_text(text)
    with pytest.raises(KerasplausError, match=message):
        compare([weak, copy])


def test_two_saved_runs_are_needed(weak, tmp_path):
    with pytest.raises(KerasplausError, match="two or more"):
        compare([weak])
    with pytest.raises(KerasplausError, match="score --out"):
        compare([weak, tmp_path / "missing"])
