"""Every number of one map against the truth, with its bootstrap."""

from dataclasses import dataclass, replace

import numpy as np

from kerasplaus.arrays import Array, Numbers, divide, number_or_none
from kerasplaus.data.texts import Texts
from kerasplaus.metrics import per_sentence, pooled
from kerasplaus.metrics.bootstrap import Estimate, Resampler
from kerasplaus.metrics.per_sentence import SENTENCE_METRICS
from kerasplaus.metrics.pooled import Curve
from kerasplaus.scoring.cuts import Cuts
from kerasplaus.scoring.faithfulness import Effects
from kerasplaus.scoring.judged import Judged

BINS = 1000


@dataclass(frozen=True)
class Agreement:
    """How far one map agrees with the truth."""

    estimates: dict[str, Estimate]  # the numbers that have intervals
    details: Numbers  # the others
    roc: Curve
    precision_recall: Curve


def measure_maps(
    truth: Array,
    maps: dict[str, Array],
    judged: dict[str, Array],
    effects: Effects,
    texts: Texts,
    *,
    cuts: Cuts,
    resampler: Resampler,
) -> dict[str, Agreement]:
    """The maps are rescaled, and the main one is first. Each is measured where its `judged` flags are true.

    A map's estimates gain the means of its `effects`, if any.
    """
    found = {}
    for name, weights in maps.items():
        picked = cuts.picked(name, weights, texts.sentences)
        found[name] = measure_agreement(truth, weights, picked, Judged(texts, judged[name]), resampler)
        found[name].details["threshold"] = cuts.threshold(name)
        found[name].estimates.update({effect: resampler.mean(each) for effect, each in effects.get(name, {}).items()})
    main = next(iter(maps))
    if cuts.own is not None and cuts.sources[main] == "model":
        part, picked = Judged(texts, judged[main]), replace(cuts, given=None).picked(main, maps[main], texts.sentences)
        counts = _token_counts(truth[part.flags], picked[part.flags], part, resampler)
        found[main].estimates["own_token_f1"] = Estimate.of(pooled.f1(*counts))
    return found


def measure_agreement(truth: Array, weights: Array, picked: Array, judged: Judged, resampler: Resampler) -> Agreement:
    """The first three arrays cover all the tokens of `judged.texts`."""
    if not judged.flags.any():  # every number is undefined, as it is for a map of zeros and no highlight
        nothing = np.zeros(len(truth), bool)
        return measure_agreement(nothing, nothing.astype(float), nothing, Judged(judged.texts, ~nothing), resampler)
    truth, weights, picked = truth[judged.flags], weights[judged.flags], picked[judged.flags]
    sentences, levels = judged.sentences, pooled.Levels.of(truth, weights)
    hits, picks, highlights = _token_counts(truth, picked, judged, resampler)
    span_precision, span_recall = map(judged.by_example, per_sentence.span_precision_recall(truth, picked, sentences))
    by_sentence = {
        name: judged.by_example(each.function(truth, weights, sentences)) for name, each in SENTENCE_METRICS.items()
    }

    estimates = {
        **_ranking_estimates(truth, levels, judged.example, resampler),
        "token_f1": Estimate.of(pooled.f1(hits, picks, highlights)),
        "span_iou_f1": Estimate.of(_harmonic_mean(resampler.means(span_precision), resampler.means(span_recall))),
        **{name: resampler.mean(values) for name, values in by_sentence.items()},
    }
    by_sentence["span_iou_f1"] = span_recall  # the F1 is defined wherever the recall is
    best_threshold, best_f1 = pooled.best_threshold(levels)
    details = {
        "token_precision": number_or_none(divide(hits, picks)[0]),
        "token_recall": number_or_none(divide(hits, highlights)[0]),
        "best_threshold_on_this_data": number_or_none(best_threshold),
        "best_token_f1_on_this_data": number_or_none(best_f1),
        "undefined_sentences": {name: int(np.isnan(values).sum()) for name, values in by_sentence.items()},
    }
    curves = pooled.roc_curve(levels), pooled.precision_recall_curve(levels)
    return Agreement(estimates, details, *curves)


def _token_counts(truth: Array, picked: Array, judged: Judged, resampler: Resampler) -> tuple[Array, Array, Array]:
    """How many tokens are both picked and highlighted, how many picked, and how many highlighted, in each resample."""
    _, missed, extra, hits = resampler.totals(judged.example, 2 * picked + truth, 4)
    return hits, hits + extra, hits + missed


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
