"""The pooled numbers again, by label, by side, and by right or wrong prediction."""

import numpy as np

from kerasplaus.arrays import Array, Numbers, number_or_none
from kerasplaus.metrics import pooled
from kerasplaus.reading.corpus import Corpus
from kerasplaus.report.scores import Part
from kerasplaus.scoring.cuts import Cuts
from kerasplaus.scoring.rescaling import Maps
from kerasplaus.scoring.selection import Selection


def break_down(
    corpus: Corpus, predicted: Array | None, selection: Selection, maps: Maps, cuts: Cuts
) -> dict[str, dict[str, Part]]:
    """Where no example has a gold label, the predicted one is used."""
    texts, truth = selection.texts, selection.truth[selection.places]
    example = np.flatnonzero(selection.scored)[texts.examples.owner]
    gold, predicted = corpus.gold[example], None if predicted is None else predicted[example]
    label = predicted if predicted is not None and (gold < 0).all() else gold
    groups: dict[str, dict[str, Array]] = {
        "label": {name: label == number for number, name in enumerate(corpus.task.labels)},
        "side": {name: texts.field == number for number, name in enumerate(texts.fields) if texts.fields[1:]},
        "prediction": {},
    }
    if predicted is not None:
        groups["prediction"] = {"right": predicted == gold, "wrong": (predicted != gold) & (gold >= 0)}

    picked = {name: cuts.picked(name, weights, texts.sentences) for name, weights in maps.rescaled.items()}

    def part(chosen: Array) -> Part:
        by_map = {}
        for name, weights in maps.rescaled.items():
            judged = chosen & maps.judged[name]
            by_map[name] = _numbers(truth[judged], weights[judged], picked[name][judged])
        return {
            "pairs": int(texts.examples.max(chosen).sum()),
            "tokens": int(chosen.sum()),
            "highlight_rate": number_or_none(truth[chosen].mean()),
            "maps": by_map,
        }

    return {
        by: {name: part(chosen) for name, flags in parts.items() if (chosen := flags & selection.judged).any()}
        for by, parts in groups.items()
    }


def _numbers(truth: Array, weights: Array, picked: Array) -> Numbers:
    levels = pooled.Levels.of(truth, weights)
    return {
        "auroc": number_or_none(pooled.auroc(levels.highlighted, levels.plain)),
        "average_precision": number_or_none(pooled.average_precision(levels.highlighted, levels.plain)),
        "token_f1": number_or_none(pooled.f1((truth & picked).sum(), picked.sum(), truth.sum())),
    }
