"""What a study finds: the dictionary saved as `scores.json`, and the plain arrays that a report draws.

Any figure may be `None`, which means undefined. `X_interval` is a 95 % bootstrap interval `[low, high]`, or `None`.
A key marked (F) is there only with faithfulness, and a dagger (†) means that `X_interval` stands beside `X`.

Scores
------
    format               1
    version              the package's version
    model                the model's name, or None
    data, data_sha256    the data's name and the hash of its pairs
    vectors              the name of the heuristic's vectors
    threshold, seed      as given
    resamples            how many bootstrap resamples the intervals rest on
    pairs                all usable pairs
    accuracy†, macro_f1† over all labelled pairs
    confusion_matrix     3 x 3 counts, [gold][predicted], in the order of `LABELS`; None without a model or labels
    labels               the labels whose pairs are scored, as a list
    selected_by          "gold", "predicted" (the data has no labels) or "all" (no labels and no model)
    scored_pairs, scored_tokens
    seen_in_training     how many scored pairs the model was trained on; None without a model
    truth                "first", "majority", "union", or "heuristic" when the data has no highlights
    truth_epsilon        the ε of `heuristic > ε` when that is the truth, else None
    highlight_rate       the share of scored tokens in the truth: chance for average precision
    main_map             "attention"; without a model the first supplied map, else the first baseline
    maps                 {NAME: MAP}, in the order in which to show them. NAME is "attention", "gradient",
                         "integrated_gradients", "erasure", a supplied map's name, "heuristic" (absent when it is the
                         truth), "content_words", "random", "uniform" or "other_annotator"
    differences          {NAME: {X†}}: the main map minus each other map, paired, for each † figure X of MAP
    human                {stop_word_share, part_of_speech_shares} of the highlights; None without highlights
    all_tokens           {stop_word_share, part_of_speech_shares} of the text itself, each token counting once
    against_heuristic    [{epsilon, human_auroc, attention_auroc, maps: {NAME: auroc}}] for ε = 0.4 … 0.9, where
                         `maps` holds the explainers and supplied maps
    human_better_share   the share of ε in 0.01 … 0.99 at which human_auroc > attention_auroc
    correlation          {"premise" | "hypothesis" | "general": {pearson, pearson_p, spearman, spearman_p}}
    per_sentence         {"premise" | "hypothesis": {STATISTIC: {mean, median, first_quartile, third_quartile,
                         defined, undefined}}}; STATISTIC is one of `SENTENCE_STATISTICS`
    breakdown            {"label": {LABEL: PART}, "side": {"premise" | "hypothesis": PART},
                         "prediction": {"right" | "wrong": PART}}; a part with no pairs is left out
    faithfulness         (F) {percentages: [1, 5, 10, 20, 50], shuffled_attention_shift†,
                         shuffled_attention_label_changes, uniform_attention_accuracy,
                         uniform_attention_accuracy_lost†}
    notes                sentences that a reader of the figures should see

MAP is
    auroc†, average_precision†, token_f1†, token_precision, token_recall      over pooled tokens
    best_threshold_on_this_data, best_token_f1_on_this_data
    sentence_average_precision†, sentence_auprc_trapezoid†, weight_on_highlights†      means over sentences
    span_iou_f1†
    undefined_sentences  {each of those four names: the number of sentences left out}
    stop_word_share      the share of the map's weight on stop words and punctuation
    part_of_speech_shares   {universal tag: share of the weight}; None without spaCy
    comprehensiveness†, sufficiency†, kendall_tau_erasure      (F); undefined_sentences gains the last
    completeness_error   {mean, max}, for "integrated_gradients" only

PART is {pairs, tokens, highlight_rate, maps: {NAME: {auroc, average_precision, token_f1}}}.

A comparison
------------
    format, seed, resamples
    runs                 [{name, scores}], in the order given; names are distinct, `scores` is as above
    differences          one for each run after the first, which is that run minus the first:
                         [{run, against, paired, accuracy†, macro_f1†, maps: {NAME: {X†}}}], for the maps that both
                         runs have and each † figure X that both have. Where `paired` is false, the differences of
                         the saved figures are given and every interval is None
    notes                as above
"""

from dataclasses import dataclass
from typing import Any

from kerasplaus.arrays import Array
from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.metrics.pooled import Curve

FORMAT = 1
SENTENCE_STATISTICS = ("pearson", "pearson_p", "spearman", "spearman_p", "jensen_shannon")

Scores = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """One run of `score`. A flat array has a value for each token of all the pairs, scored or not.

    In arrays NaN means undefined.
    """

    scores: Scores
    pairs: list[Pair]
    tokens: TokenizedPairs
    scored: Array  # bool, one a pair
    predicted: Array | None  # each pair's place in `LABELS`; None without a model
    probabilities: Array | None  # (pairs, 3)
    truth: Array  # flat bool: the highlights, or `heuristic > ε` where scores["truth"] is "heuristic"
    heuristic: Array  # flat, in [0, 1]; here even when it is the truth and so is not among the maps
    maps: dict[str, Array]  # flat, in [0, 1], with the keys of scores["maps"]; zeros where not computed
    agreement: Array  # one a pair: the main map's average precision, a mean over its sentences; NaN if not scored
    roc_curves: dict[str, Curve]  # by map: x is the false positive rate, y the true positive rate
    precision_recall_curves: dict[str, Curve]  # by map: x is recall, rising, and y precision
    epsilon_curves: dict[str, Curve]  # "human", "attention", explainers, supplied maps, if there: x is ε, y AUROC
    sentence_statistics: dict[str, dict[str, Array]]  # [side][statistic], one a scored pair; {} without highlights
    unit_vectors: Array  # one row for each of `tokens.words`, for `heuristic.cosine_matrix`
