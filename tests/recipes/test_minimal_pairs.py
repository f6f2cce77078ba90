import importlib
from pathlib import Path

import pytest

import kerasplaus


@pytest.fixture
def minimal_pairs(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "recipes")
    return importlib.import_module("minimal_pairs")


@pytest.mark.parametrize("kind", ["roles", "negation", "numbers", "names", "near_words"])
def test_each_kind_has_entailed_controls_and_keeps_its_held_out_words_apart(minimal_pairs, kind, caplog):
    training, held_out = (
        kerasplaus.read_pairs(list(minimal_pairs.Maker(held_out=flag, seed=0).records(kind, 300)))
        for flag in (False, True)
    )
    assert 0.35 < sum(pair.label == "entailment" for pair in training) / 300 < 0.65
    assert all(pair.premise_tokens != pair.hypothesis_tokens for pair in training if pair.label != "entailment")
    kept_out = set(minimal_pairs.lexicon.part(minimal_pairs.lexicon.AGENTS, held_out=True))
    assert kept_out.isdisjoint(token for pair in training for token in pair.premise_tokens)
    assert not kept_out.isdisjoint(token for pair in held_out for token in pair.premise_tokens)
    assert caplog.text == ""  # every marked sentence aligns


def test_the_shipped_model_gets_the_held_out_pairs_right(minimal_pairs):
    accuracy = minimal_pairs.held_out_accuracy("plausible")
    assert min(accuracy[kind] for kind in ("roles", "negation", "numbers", "names")) >= 0.9
