"""Every figure of one map against the truth, with its bootstrap."""

from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array, Figures, divide, figure
from kerasplaus.data.texts import Texts
from kerasplaus.metrics import per_sentence, pooled
from kerasplaus.metrics.bootstrap import Estimate, Resampler
from kerasplaus.metrics.pooled import Curve
from kerasplaus.study.faithfulness import Effects

BINS = 1000


@dataclass(frozen=True)
class Agreement:
    """How far one map agrees with the truth."""

    estimates: dict[str, Estimate]  # the figures that have intervals
    details: Figures  # the others
    roc: Curve
    precision_recall: Curve


def measure_maps(
    truth: Array, maps: dict[str, Array], effects: Effects, texts: Texts, *, threshold: float, resampler: Resampler
) -> dict[str, Agreement]:
    """The maps are rescaled. A map's estimates gain the means of its `effects`, if it has any."""
    found = {}
    for name, weights in maps.items():
        found[name] = measure_agreement(truth, weights, texts, threshold=threshold, resampler=resampler)
        found[name].estimates.update({effect: resampler.mean(each) for effect, each in effects.get(name, {}).items()})
    return found


def measure_agreement(
    truth: Array, weights: Array, texts: Texts, *, threshold: float, resampler: Resampler
) -> Agreement:
    sentences, example, picked = texts.sentences, texts.examples.owner, weights > threshold
    levels = pooled.Levels.of(truth, weights)
    _, missed, extra, hits = resampler.totals(example, 2 * picked + truth, 4)

    span_precision, span_recall = map(texts.by_example, per_sentence.span_precision_recall(truth, picked, sentences))
    average_precision, trapezoid = per_sentence.precision_recall_areas(truth, weights, sentences)
    by_sentence = {
        "sentence_average_precision": average_precision,
        "sentence_auprc_trapezoid": trapezoid,
        "span_iou_f1": span_recall,  # it shows where the figure is defined; the figure itself is made below
        "weight_on_highlights": per_sentence.weight_on_highlights(truth, weights, sentences),
    }

    estimates = {
        **_ranking_estimates(truth, levels, example, resampler),
        "token_f1": Estimate.of(pooled.f1(hits, hits + extra, hits + missed)),
        **{name: resampler.mean(texts.by_example(values)) for name, values in by_sentence.items()},
        "span_iou_f1": Estimate.of(_harmonic_mean(resampler.means(span_precision), resampler.means(span_recall))),
    }
    best_threshold, best_f1 = pooled.best_threshold(levels)
    details = {
        "token_precision": figure(divide(hits, hits + extra)[0]),
        "token_recall": figure(divide(hits, hits + missed)[0]),
        "best_threshold_on_this_data": figure(best_threshold),
        "best_token_f1_on_this_data": figure(best_f1),
        "undefined_sentences": {name: int(np.isnan(values).sum()) for name, values in by_sentence.items()},
    }
    curves = pooled.roc_curve(levels), pooled.precision_recall_curve(levels)
    return Agreement(estimates, details, *curves)


def _ranking_estimates(
    truth: Array, levels: pooled.Levels, example: Array, resampler: Resampler
) -> dict[str, Estimate]:
    """AUROC and average precision: exact on the data, and on at most `BINS` quantile bins in the resamples.

    A bin never splits tied tokens. Binning moves every resample by nearly the same small amount as it moves the data
    itself, where that amount is known, so it is taken off again.
    """
    sizes = levels.highlighted + levels.plain
    quantile = ((sizes.cumsum() - sizes / 2) * BINS / sizes.sum()).astype(int)
    bin_of_level = np.arange(len(sizes)) if len(sizes) <= BINS else quantile
    bins = bin_of_level[-1] + 1
    totals = resampler.totals(example, truth * bins + bin_of_level[levels.of_token], 2 * bins)
    estimates = {}
    for name, metric in (("auroc", pooled.auroc), ("average_precision", pooled.average_precision)):
        exact, binned = float(metric(levels.highlighted, levels.plain)), metric(totals[bins:], totals[:bins])
        estimates[name] = Estimate(exact, (binned[1:] + (exact - binned[0])).clip(0, 1))
    return estimates


def _harmonic_mean(precision: Array, recall: Array) -> Array:
    """0 where recall is 0, even if nothing was picked and so precision is undefined."""
    return np.where(recall == 0, 0.0, divide(2 * precision * recall, precision + recall))
