"""The pooled figures again, by label, by side, and by right or wrong prediction."""

from kerasplaus.arrays import Array, figure
from kerasplaus.data.examples import LABELS
from kerasplaus.data.segments import Segments
from kerasplaus.data.texts import SIDES
from kerasplaus.metrics import pooled
from kerasplaus.study.result import Scores


def break_down(
    truth: Array, maps: dict[str, Array], sentences: Segments, gold: Array, predicted: Array | None, *, threshold: float
) -> Scores:
    """`gold` and `predicted` have a label for each pair. Where no pair has a gold label, the predicted one is used."""
    pair, side = divmod(sentences.owner, 2)
    label = predicted if predicted is not None and (gold < 0).all() else gold
    groups: dict[str, dict[str, Array]] = {
        "label": {name: label[pair] == number for number, name in enumerate(LABELS)},
        "side": {name: side == number for number, name in enumerate(SIDES)},
        "prediction": {},
    }
    if predicted is not None:
        groups["prediction"] = {"right": (predicted == gold)[pair], "wrong": ((predicted != gold) & (gold >= 0))[pair]}

    def part(chosen: Array) -> Scores:
        return {
            "pairs": int(sentences.max(chosen).reshape(-1, 2).any(axis=1).sum()),
            "tokens": int(chosen.sum()),
            "highlight_rate": figure(truth[chosen].mean()),
            "maps": {name: _figures(truth[chosen], weights[chosen], threshold) for name, weights in maps.items()},
        }

    return {by: {name: part(chosen) for name, chosen in parts.items() if chosen.any()} for by, parts in groups.items()}


def _figures(truth: Array, weights: Array, threshold: float) -> Scores:
    levels, picked = pooled.Levels.of(truth, weights), weights > threshold
    return {
        "auroc": figure(pooled.auroc(levels.highlighted, levels.plain)),
        "average_precision": figure(pooled.average_precision(levels.highlighted, levels.plain)),
        "token_f1": figure(pooled.f1((truth & picked).sum(), picked.sum(), truth.sum())),
    }
