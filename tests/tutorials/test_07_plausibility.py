import pytest


@pytest.fixture(scope="module")
def results(run_tutorial):
    return run_tutorial("07_plausibility.py")


def test_the_submodel_built_by_hand_gives_the_map_that_explain_gives(results):
    assert results["submodel_difference"] < 1e-5


@pytest.mark.parametrize("measure", ["auroc", "average_precision"])
def test_the_figures_computed_by_hand_are_those_of_score(results, measure):
    assert results["by_hand"][measure] == pytest.approx(results["maps"]["attention"][measure], abs=1e-3)


def test_the_curves_against_the_heuristic_pass_through_the_table_of_score(results):
    curves = results["curves"]
    assert len(results["against_heuristic"]) == 6
    for row in results["against_heuristic"]:
        place = curves["epsilon"].index(row["epsilon"])
        assert curves["highlights"][place] == pytest.approx(row["human_auroc"], abs=1e-3)
        assert curves["attention"][place] == pytest.approx(row["attention_auroc"], abs=1e-3)


def test_the_verdict_follows_the_figures(results):
    heuristic_is_ahead = results["maps"]["heuristic"]["auroc"] > results["maps"]["attention"]["auroc"]
    assert results["findings"]["The heuristic is closer to the highlights than attention is"] == heuristic_is_ahead


def test_the_pictured_pair_is_the_first_that_fits_the_rule(results):
    assert results["pictured_pair"] == "s01e"
