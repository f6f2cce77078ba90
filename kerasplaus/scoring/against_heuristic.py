"""The heuristic as the yardstick: do people agree with it, and does attention?"""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import rankdata

from kerasplaus.arrays import Array, Numbers, divide, number_or_none
from kerasplaus.data.segments import Segments
from kerasplaus.data.texts import Texts
from kerasplaus.metrics.correlation import jensen_shannon, pearson, spearman
from kerasplaus.metrics.pooled import Curve
from kerasplaus.metrics.scaling import sum_to_one
from kerasplaus.report.scores import AtEpsilon
from kerasplaus.scoring.judged import Judged

EPSILONS = np.arange(1, 100) / 100
TABLE_EPSILONS = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
SENTENCE_STATISTICS = ("pearson", "pearson_p", "spearman", "spearman_p", "jensen_shannon")
_CORRELATIONS = SENTENCE_STATISTICS[:4]


@dataclass(frozen=True)
class HeuristicComparison:
    """How far people and each map agree with the heuristic. For single texts, which have no heuristic, it is empty."""

    curves: dict[str, Curve] = field(default_factory=dict)
    table: list[AtEpsilon] = field(default_factory=list)
    correlation: Numbers = field(default_factory=dict)
    statistics: dict[str, dict[str, Array]] = field(default_factory=dict)
    per_sentence: Numbers = field(default_factory=dict)

    @classmethod
    def of(
        cls, heuristic: Array, highlights: Array | None, maps: dict[str, tuple[Array, Array]], judged: Judged
    ) -> "HeuristicComparison":
        """Each map comes with the flags of the tokens on which it is judged."""
        maps = maps if highlights is None else {"human": (highlights, judged.flags)} | maps
        curves = {name: epsilon_curve(heuristic[flags], weights[flags]) for name, (weights, flags) in maps.items()}
        heuristic = heuristic[judged.flags]
        highlights = highlights[judged.flags] if highlights is not None and judged.flags.any() else None
        statistics = {} if highlights is None else sentence_statistics(highlights, heuristic, judged)
        correlation = pooled_correlations(highlights, heuristic, judged)
        return cls(curves, epsilon_table(curves), correlation, statistics, distributions(statistics, judged.texts))


def epsilon_curve(heuristic: Array, weights: Array) -> Curve:
    """A map's AUROC with `heuristic > ε` as the truth, for each of `EPSILONS`.

    AUROC = (Σ ranks of the positives − P(P + 1)/2) / (P·N), so one ranking of the map serves every ε.
    """
    exceeded = np.searchsorted(EPSILONS, heuristic)  # how many ε lie below each token's heuristic

    def sum_over_positives(values: Array | None) -> Array:
        return np.bincount(exceeded, values, len(EPSILONS) + 1)[::-1].cumsum()[::-1][1:]

    positives, rank_sums = sum_over_positives(None), sum_over_positives(rankdata(weights))
    wins = rank_sums - positives * (positives + 1) / 2
    return Curve(EPSILONS, divide(wins, positives * (len(weights) - positives)))


def epsilon_table(curves: dict[str, Curve]) -> list[AtEpsilon]:
    table: list[AtEpsilon] = []
    for epsilon in TABLE_EPSILONS:
        row = {name: number_or_none(curve.y[np.searchsorted(curve.x, epsilon)]) for name, curve in curves.items()}
        human, attention = row.pop("human", None), row.pop("attention", None)
        table.append({"epsilon": epsilon, "human_auroc": human, "attention_auroc": attention, "maps": row})
    return table


def human_better_share(curves: dict[str, Curve]) -> float | None:
    """Of the ε at which both AUROCs are defined, the share at which the human map has the higher one."""
    if "human" not in curves or "attention" not in curves:
        return None
    lead = curves["human"].y - curves["attention"].y
    return number_or_none(divide((lead > 0).sum(), np.isfinite(lead).sum()))


def pooled_correlations(highlights: Array | None, heuristic: Array, judged: Judged) -> Numbers:
    """The heuristic against the human map, which sums to 1 in each sentence, over each side's tokens and over all."""
    parts = (*judged.texts.fields, "general")
    scores: Numbers = {part: dict.fromkeys(_CORRELATIONS) for part in parts}
    if highlights is None:
        return scores
    human, side = sum_to_one(highlights, judged.sentences), judged.field
    for part, chosen in zip(parts, (side == 0, side == 1, side >= 0), strict=True):
        if chosen.any():
            pool = human[chosen], heuristic[chosen], Segments([chosen.sum()])
            values = (*pearson(*pool), *spearman(*pool))
            scores[part] = {name: number_or_none(value[0]) for name, value in zip(_CORRELATIONS, values, strict=True)}
    return scores


def sentence_statistics(highlights: Array, heuristic: Array, judged: Judged) -> dict[str, dict[str, Array]]:
    """[side][statistic]: the same two maps compared within each sentence."""
    maps = sum_to_one(highlights, judged.sentences), heuristic, judged.sentences
    values = (*pearson(*maps), *spearman(*maps), jensen_shannon(*maps))
    return {
        side: {name: judged.by_example(each)[:, number] for name, each in zip(SENTENCE_STATISTICS, values, strict=True)}
        for number, side in enumerate(judged.texts.fields)
    }


def distributions(statistics: dict[str, dict[str, Array]], texts: Texts) -> Numbers:
    """A summary of `sentence_statistics`. Without any, every sentence counts as undefined."""
    nothing = np.full(len(texts), np.nan)
    return {
        side: {name: _summary(statistics[side][name] if statistics else nothing) for name in SENTENCE_STATISTICS}
        for side in texts.fields
    }


def _summary(values: Array) -> Numbers:
    defined = values[np.isfinite(values)]
    numbers = [float(defined.mean()), *np.percentile(defined, [50, 25, 75]).tolist()] if len(defined) else [None] * 4
    return {
        **dict(zip(("mean", "median", "first_quartile", "third_quartile"), numbers, strict=True)),
        "defined": len(defined),
        "undefined": len(values) - len(defined),
    }
