"""What a study finds. `docs/metrics.md` defines every number."""

from dataclasses import dataclass
from functools import cached_property
from typing import NotRequired, TypedDict

import numpy as np

from kerasplaus.arrays import Array, Numbers, divide, mean_where_defined
from kerasplaus.metrics.per_sentence import precision_recall_areas
from kerasplaus.metrics.pooled import Curve
from kerasplaus.metrics.scaling import min_max
from kerasplaus.scoring.agreement import Agreement
from kerasplaus.scoring.faithfulness import Effects
from kerasplaus.scoring.mapping import Maps
from kerasplaus.scoring.prediction import Prediction
from kerasplaus.scoring.request import SIGNED
from kerasplaus.scoring.selection import Selection

FORMAT = 2  # the newest; a run on NLI is still written as format 1, which it fits


class Scores(TypedDict):
    """The content of `scores.json`. None means undefined."""

    format: int
    version: str
    model: str | None
    model_revision: str | None
    model_sha256: str | None
    prompt: NotRequired[str]
    answers: NotRequired[dict[str, str]]
    deterministic: bool | None
    fields: list[str]
    task_labels: list[str]
    data: str
    data_sha256: str
    vectors: str | None
    prior: str | None
    signed: str
    merge: str
    limit: int | None
    labels: list[str]
    threshold: float
    own_threshold: float | None
    own_threshold_chosen: bool
    kept_share: float | None
    seed: int
    resamples: int
    seen_in_training: int | None
    pairs: int
    accuracy: float | None
    accuracy_interval: list[float] | None
    macro_f1: float | None
    macro_f1_interval: list[float] | None
    calibration_error: float | None
    confusion_matrix: list[list[int]] | None
    selected_by: str
    scored_pairs: int
    scored_groups: int
    scored_tokens: int
    truth: str
    truth_epsilon: float | None
    highlight_rate: float | None
    main_map: str
    maps: dict[str, Numbers]
    map_sources: dict[str, str]
    seconds: dict[str, float]
    differences: dict[str, Numbers]
    human: Numbers | None
    all_tokens: Numbers
    against_heuristic: list[Numbers]
    human_better_share: float | None
    correlation: Numbers
    per_sentence: Numbers
    breakdown: Numbers
    faithfulness: NotRequired[Numbers]
    shortcuts: NotRequired[list[Numbers]]
    hides_reasons: NotRequired[bool]
    warnings: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Result:
    """One run of `score`: the numbers, and the arrays that a report draws. In arrays NaN means undefined."""

    scores: Scores
    maps: Maps
    agreements: dict[str, Agreement]
    effects: Effects
    epsilon_curves: dict[str, Curve]  # of "human" and the maps that are no baseline: x is ε, y AUROC
    sentence_statistics: dict[str, dict[str, Array]]  # [field][statistic], one a scored pair; {} without highlights

    @property
    def selection(self) -> Selection:
        return self.maps.selection

    @property
    def prediction(self) -> Prediction:
        return self.selection.prediction

    @cached_property
    def shown(self) -> dict[str, Array]:
        """Each map over all the tokens, for a picture: as it was rescaled, but from -1 to 1 where it kept its signs."""
        sentences, shown = self.prediction.texts.sentences, {}
        for name, each in self.maps.by_name.items():
            weights = SIGNED[self.maps.signed](each.weights.astype(float))
            if (weights < 0).any():
                shown[name] = divide(weights, sentences.spread(sentences.max(abs(weights))), undefined=0.0)
            else:
                shown[name] = min_max(weights, sentences)
        return shown

    @cached_property
    def agreement(self) -> Array:
        """For each example, scored or not, the main map's average precision, as a mean over its sentences.

        It is NaN where there is no truth, or where the map was not worked out.
        """
        texts, main = self.prediction.texts, self.maps.by_name[self.maps.main]
        weights = SIGNED[self.maps.signed](main.weights.astype(float))
        by_sentence, _ = precision_recall_areas(self.selection.truth, weights, texts.sentences)
        has_map = self.selection.scored | texts.examples.max(main.weights != 0)
        return np.where(has_map, mean_where_defined(texts.by_example(by_sentence), axis=1), np.nan)
