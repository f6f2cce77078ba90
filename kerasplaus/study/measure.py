"""The whole study: maps and a truth in, every figure of plausibility out."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from kerasplaus.arrays import Array, divide, figure
from kerasplaus.data.examples import Pair, label_numbers
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.maps.baselines import BASELINES
from kerasplaus.metrics.bootstrap import Resampler, differences, with_intervals
from kerasplaus.metrics.classification import classify
from kerasplaus.metrics.correlation import kendall_tau
from kerasplaus.study import against_heuristic
from kerasplaus.study.agreement import measure_agreement
from kerasplaus.study.breakdown import break_down
from kerasplaus.study.result import Scores, Study
from kerasplaus.study.selection import TRUTH_EPSILON, Selection
from kerasplaus.study.shares import WordKinds


@dataclass(frozen=True)
class Evidence:
    """All that the data, the vectors and the model have to say. What remains is arithmetic."""

    pairs: list[Pair]
    tokens: TokenizedPairs
    probabilities: Array | None
    heuristic: Array
    unit_vectors: Array
    selection: Selection
    maps: dict[str, Array]  # rescaled, of the scored tokens alone; the first is the main map
    effects: dict[str, dict[str, Array]] = field(default_factory=dict)  # `deletion_effects`, by map
    erasure: Array | None = None  # of the scored tokens, for Kendall's τ


def run_study(evidence: Evidence, resampler: Resampler, *, threshold: float, seed: int) -> Study:
    """`resampler` is for the scored pairs. The caller adds to the scores what only it knows, such as names."""
    selection, maps = evidence.selection, evidence.maps
    scored, sentences = selection.scored, selection.tokens.sentences
    truth, heuristic = selection.truth[selection.places], evidence.heuristic[selection.places]
    highlights = truth.astype(np.float64) if selection.has_highlights else None
    gold = label_numbers(evidence.pairs)
    predicted = None if evidence.probabilities is None else evidence.probabilities.argmax(axis=1)
    main_map, *other_maps = maps

    labelling, confusion_matrix = classify(gold, predicted, evidence.tokens.premise_groups, seed=seed)
    kinds = WordKinds.of(list(compress(evidence.pairs, scored)), selection.tokens)
    agreements, estimates, map_scores = {}, {}, {}
    for name, weights in maps.items():
        agreement = measure_agreement(truth, weights, sentences, threshold=threshold, resampler=resampler)
        effects = {effect: resampler.mean(values) for effect, values in evidence.effects.get(name, {}).items()}
        agreements[name], estimates[name] = agreement, agreement.estimates | effects
        map_scores[name] = with_intervals(estimates[name]) | agreement.details | kinds.shares(weights)
        if evidence.erasure is not None:
            _add_tau(map_scores[name], kendall_tau(weights, evidence.erasure, sentences))

    candidates = {} if highlights is None else {"human": highlights}
    candidates |= {name: weights for name, weights in maps.items() if name not in BASELINES}
    curves = {name: against_heuristic.epsilon_curve(heuristic, weights) for name, weights in candidates.items()}
    statistics = {} if highlights is None else against_heuristic.sentence_statistics(highlights, heuristic, sentences)

    scores = {
        "pairs": len(evidence.pairs),
        **with_intervals(labelling),
        "confusion_matrix": confusion_matrix,
        "selected_by": selection.selected_by,
        "scored_pairs": int(scored.sum()),
        "scored_tokens": sentences.size,
        "truth": selection.truth_name,
        "truth_epsilon": None if selection.has_highlights else TRUTH_EPSILON,
        "highlight_rate": float(truth.mean()),
        "main_map": main_map,
        "maps": map_scores,
        "differences": {name: differences(estimates[main_map], estimates[name]) for name in other_maps},
        "human": None if highlights is None else kinds.shares(highlights),
        "all_tokens": kinds.shares(np.ones(sentences.size)),
        "against_heuristic": against_heuristic.epsilon_table(curves),
        "human_better_share": against_heuristic.human_better_share(curves),
        "correlation": against_heuristic.pooled_correlations(highlights, heuristic, sentences),
        "per_sentence": against_heuristic.distributions(statistics, len(selection.tokens)),
        "breakdown": break_down(
            truth, maps, sentences, gold[scored], None if predicted is None else predicted[scored], threshold=threshold
        ),
    }
    agreement_by_pair = np.full(len(scored), np.nan)
    agreement_by_pair[scored] = agreements[main_map].by_pair
    return Study(
        scores=scores,
        pairs=evidence.pairs,
        tokens=evidence.tokens,
        scored=scored,
        predicted=predicted,
        probabilities=evidence.probabilities,
        truth=selection.truth,
        heuristic=evidence.heuristic,
        maps={name: selection.widen(weights) for name, weights in maps.items()},
        agreement=agreement_by_pair,
        roc_curves={name: agreement.roc for name, agreement in agreements.items()},
        precision_recall_curves={name: agreement.precision_recall for name, agreement in agreements.items()},
        epsilon_curves=curves,
        sentence_statistics=statistics,
        unit_vectors=evidence.unit_vectors,
    )


def _add_tau(scores: Scores, tau: Array) -> None:
    scores["kendall_tau_erasure"] = figure(divide(np.nansum(tau), np.isfinite(tau).sum()))
    scores["undefined_sentences"]["kendall_tau_erasure"] = int(np.isnan(tau).sum())
