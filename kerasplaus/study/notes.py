"""What a reader of a study's figures should know."""

import logging

import numpy as np

from kerasplaus.data.parts_of_speech import HOW_TO_INSTALL
from kerasplaus.study.mapping import Maps

logger = logging.getLogger(__name__)


def write_notes(maps: Maps, *, seen: int | None, tagged: bool) -> list[str]:
    """Warnings, then remarks. Each is logged as well."""
    selection, texts = maps.selection, maps.selection.texts
    warnings, remarks = list(selection.notes), []
    if seen:
        warnings.append(
            f"{seen:,} of the {len(texts):,} scored pairs were in the model's training data, "
            "so its figures here may be better than on new pairs."
        )
    has_vector = np.count_nonzero(selection.similarity.unit, axis=1)[texts.codes[texts.is_content]] > 0
    if 2 * has_vector.sum() < len(has_vector):
        warnings.append(
            f"Only {has_vector.mean():.0%} of the content words have a vector, so the heuristic sees little but "
            "exact matches. Pass other --vectors."
        )
    if selection.prediction.corpus.name == "sample":
        remarks.append(
            "The sample is small and model-labelled, so its figures are only a demonstration. "
            "For the real test set: kerasplaus score --data esnli"
        )
    if not tagged:
        remarks.append(HOW_TO_INSTALL)
    for note in warnings + remarks:
        logger.log(logging.WARNING if note in warnings else logging.INFO, "%s", note)
    return warnings + remarks
