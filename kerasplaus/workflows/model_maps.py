"""What `score` asks of a model beyond one pass. TensorFlow is imported only inside these functions."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from kerasplaus.arrays import Array, figure
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.errors import KerasplausError
from kerasplaus.metrics.bootstrap import Resampler
from kerasplaus.study.faithfulness import PERCENTAGES, deletion_effects, flatten_attention, shuffle_attention
from kerasplaus.study.result import Scores
from kerasplaus.study.selection import Selection

if TYPE_CHECKING:
    from kerasplaus.serving.predictor import Predictor


def open_model(model: str | Path | Predictor) -> Predictor:
    from kerasplaus.serving.predictor import Predictor, load

    if isinstance(model, str | Path):
        return load(model)
    if not isinstance(model, Predictor):
        raise KerasplausError(
            f"A {type(model).__name__} is not a model of this package. Pass a name, a folder or what `load` returns, "
            "or pass your own model's weights as `maps`."
        )
    return model


def explain(model: Predictor, tokens: TokenizedPairs, explainers: Sequence[str]) -> tuple[dict[str, Array], Scores]:
    """Each explainer's flat map, and what is to be added to its scores."""
    from kerasplaus.maps import erasure
    from kerasplaus.models import gradients

    maps, checks = {}, {}
    if "gradient" in explainers:
        maps["gradient"] = gradients.gradient_map(model.runner, tokens)
    if "integrated_gradients" in explainers:
        maps["integrated_gradients"], errors = gradients.integrated_gradients_map(model.runner, tokens)
        summary = {"mean": figure(np.abs(errors).mean()), "max": figure(np.abs(errors).max())}
        checks["integrated_gradients"] = {"completeness_error": summary}
    if "erasure" in explainers:
        maps["erasure"] = erasure.erasure_map(model.runner.probabilities, tokens)
    return maps, checks


def delete_top_words(
    model: Predictor, tokens: TokenizedPairs, probabilities: Array, maps: dict[str, Array], *, seed: int
) -> dict[str, dict[str, Array]]:
    """Each map's comprehensiveness and sufficiency, for each pair."""
    return {
        name: deletion_effects(model.runner.probabilities, tokens, probabilities, weights, seed=seed)
        for name, weights in tqdm(maps.items(), desc="deleting words", unit="map", leave=False, disable=None)
    }


def replace_attention(
    model: Predictor,
    tokens: TokenizedPairs,
    gold: Array,
    probabilities: Array,
    attention: Array,
    selection: Selection,
    resampler: Resampler,
    *,
    seed: int,
) -> Scores:
    """Shuffled attention on the scored pairs, and uniform attention on all the pairs that accuracy is measured on."""
    from kerasplaus.models.interventions import probabilities_with_attention

    shuffled = shuffle_attention(
        probabilities_with_attention(model.runner, selection.tokens),
        attention[selection.places],
        selection.tokens.sentences,
        probabilities[selection.scored],
        resampler,
        seed=seed,
    )
    on_all_pairs = probabilities_with_attention(model.runner, tokens)
    uniform = flatten_attention(on_all_pairs, tokens, gold, probabilities.argmax(axis=1), seed=seed)
    return {"percentages": list(PERCENTAGES), **shuffled, **uniform}
