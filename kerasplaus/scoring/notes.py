"""What a reader of a study's numbers should know."""

import logging
from collections.abc import Iterator

import numpy as np

from kerasplaus.data.parts_of_speech import HOW_TO_INSTALL
from kerasplaus.data.task import PAIR, noun
from kerasplaus.maps.methods import METHODS
from kerasplaus.scoring.mapping import Maps
from kerasplaus.scoring.request import Options

logger = logging.getLogger(__name__)

_SIGNS = {
    "keep": "Rescaling lifts the most negative weight to 0, and with it every weight of 0, maybe over the threshold. "
    "Pass --signed positive or --signed absolute to score them otherwise.",
    "positive": "They were set to 0 (--signed positive).",
    "absolute": "Their signs were dropped (--signed absolute).",
}


def write_notes(maps: Maps, options: Options, *, seen: int | None, tagged: bool) -> tuple[list[str], list[str]]:
    """The warnings, which are reasons to doubt the numbers, and the remarks. Each is logged as well."""
    selection, corpus = maps.selection, maps.selection.prediction.corpus
    warnings = [*_on_the_model(maps), *_on_the_data(maps, options, seen)]
    remarks = [*selection.notes, *_on_the_maps(maps, options)]
    for note in warnings + remarks:
        logger.warning("%s", note)
    asides = [] if tagged else [HOW_TO_INSTALL]
    if corpus.is_sample:
        real = "esnli" if corpus.task.fields == PAIR else "yelp-hat"
        asides.insert(
            0,
            "The sample is small and model-labelled, so its numbers are only a demonstration. "
            f"For the real test set: kerasplaus score --data {real}",
        )
    for note in asides:
        logger.info("%s", note)
    return [*corpus.cautions, *warnings], remarks + asides  # the corpus logged its own when it was read


def _on_the_model(maps: Maps) -> Iterator[str]:
    prediction = maps.selection.prediction
    if maps.probe is None:
        return
    if not prediction.is_deterministic:
        yield (
            f"The model {maps.probe.classifier.name} is not deterministic: given the same input twice, a probability "
            f"moved by {prediction.unsteadiness:.3f}. Noise looks like the effect of a word, so do not trust its "
            "maps or their faithfulness. Turn off its dropout or sampling."
        )
    yield from prediction.cautions
    yield from maps.probe.warnings


def _on_the_data(maps: Maps, options: Options, seen: int | None) -> Iterator[str]:
    texts, similarity = maps.selection.texts, maps.selection.similarity
    scored = f"of the {len(texts):,} scored {noun(texts.fields)}s"
    if seen:
        yield f"{seen:,} {scored} were in the model's training data, so its numbers may be better than on new ones."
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
    if maps.negative:
        yield f"There are negative weights in {', '.join(maps.negative)}. {_SIGNS[maps.signed]}"
    if maps.probe is None:
        return
    model = maps.probe.classifier
    if "attention" not in model.offers:
        yield f"{model.why_not('attention')} Its maps are those that --explainers asks for."
    for name in options.explainers:
        if name not in maps.by_name:
            yield f"{METHODS[name].title} is left out. {model.why_not(str(METHODS[name].needs))}"
    if options.faithfulness:
        for name in options.maps:
            yield (
                f"The faithfulness of the supplied map {name} is measured on the model {model.name}, and not on the "
                f"model that made {name}. To measure that one, pass it as --model, or to `kerasplaus.wrap`."
            )
        if maps.erasure is None:
            yield "What the model leans on, and Kendall's τ against erasure, are left out. Add --explainers erasure."
        if "attention" in model.offers and "replaced_attention" not in model.offers:
            yield f"Shuffled and uniform attention are left out. {model.why_not('replaced_attention')}"
