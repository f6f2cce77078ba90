"""What a reader of a study's figures should know."""

import logging
from collections.abc import Iterator

import numpy as np

from kerasplaus.data.parts_of_speech import HOW_TO_INSTALL
from kerasplaus.data.task import PAIR, noun
from kerasplaus.study.mapping import Maps
from kerasplaus.study.options import Options

logger = logging.getLogger(__name__)

_SIGNS = {
    "keep": "Rescaling lifts the most negative weight to 0, and with it every weight of 0, maybe over the threshold. "
    "Pass --signed positive or --signed absolute to score them otherwise.",
    "positive": "They were set to 0 (--signed positive).",
    "absolute": "Their signs were dropped (--signed absolute).",
}


def write_notes(maps: Maps, options: Options, *, seen: int | None, tagged: bool) -> list[str]:
    """Warnings, then remarks. Each is logged as well."""
    selection, corpus = maps.selection, maps.selection.prediction.corpus
    warnings = [*selection.prediction.cautions, *selection.notes, *_on_the_data(maps, options, seen)]
    warnings += _on_the_maps(maps, options)
    remarks = [] if tagged else [HOW_TO_INSTALL]
    if corpus.is_sample:
        real = "esnli" if corpus.task.fields == PAIR else "yelp-hat"
        remarks.insert(
            0,
            "The sample is small and model-labelled, so its figures are only a demonstration. "
            f"For the real test set: kerasplaus score --data {real}",
        )
    for note in warnings + remarks:
        logger.log(logging.WARNING if note in warnings else logging.INFO, "%s", note)
    return warnings + remarks


def _on_the_data(maps: Maps, options: Options, seen: int | None) -> Iterator[str]:
    texts, similarity = maps.selection.texts, maps.selection.similarity
    scored = f"of the {len(texts):,} scored {noun(texts.fields)}s"
    if seen:
        yield f"{seen:,} {scored} were in the model's training data, so its figures may be better than on new ones."
    if options.prior:
        known = {example.texts for example in options.prior.examples}
        if shared := sum(each in known for each in texts.strings()):
            yield f"{shared:,} {scored} are in the --prior data too, so word_prior has seen their highlights."
    if similarity:
        has_vector = np.count_nonzero(similarity.unit, axis=1)[texts.codes[texts.is_content]] > 0
        if 2 * has_vector.sum() < len(has_vector):
            yield (
                f"Only {has_vector.mean():.0%} of the content words have a vector, so the heuristic sees little but "
                "exact matches. Pass other --vectors."
            )


def _on_the_maps(maps: Maps, options: Options) -> Iterator[str]:
    texts = maps.selection.texts
    if maps.negative:
        yield f"There are negative weights in {', '.join(maps.negative)}. {_SIGNS[maps.signed]}"
    if {"lime", "shap"} & set(options.explainers) and (long := (2 * texts.examples.lengths > options.samples).sum()):
        yield f"{long:,} scored {noun(texts.fields)}s have under two samples a token: too few. Raise --samples."
    if maps.probe is None:
        return
    model = maps.probe.classifier
    if "attention" not in model.offers:
        yield f"The model {model.name} offers no attention. Its maps are those that --explainers asks for."
    if options.faithfulness:
        for name in options.maps:
            yield (
                f"The faithfulness of the supplied map {name} is measured on the model {model.name}, and not on the "
                f"model that made {name}. To measure that one, pass it as --model, or to `kerasplaus.wrap`."
            )
        if maps.erasure is None:
            yield "Kendall's τ against erasure is left out. Add --explainers erasure to get it."
        if "attention" in model.offers and "replaced_attention" not in model.offers:
            yield f"Shuffled and uniform attention are left out: the attention of {model.name} cannot be replaced."
