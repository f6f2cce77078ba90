"""What a reader of a study's numbers should know."""

import logging
from collections.abc import Iterator

import numpy as np

from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.classifiers.ours.trained import Trained
from kerasplaus.data.parts_of_speech import HOW_TO_INSTALL
from kerasplaus.data.task import PAIR, noun
from kerasplaus.data.texts import Texts
from kerasplaus.maps.heuristic import Similarity
from kerasplaus.maps.methods import METHODS
from kerasplaus.reading.corpus import Corpus
from kerasplaus.scoring.faithfulness import can_replace_attention
from kerasplaus.scoring.prediction import Prediction
from kerasplaus.scoring.request import Options
from kerasplaus.scoring.rescaling import Maps

logger = logging.getLogger(__name__)

_SIGNS = {
    "keep": "Rescaling lifts the most negative weight to 0, and with it every weight of 0, maybe over the threshold. "
    "Pass --signed positive or --signed absolute to score them otherwise.",
    "positive": "They were set to 0 (--signed positive).",
    "absolute": "Their signs were dropped (--signed absolute).",
}


def logged(corpus: Corpus, warnings: list[str], remarks: list[str], *, tagged: bool) -> tuple[list[str], list[str]]:
    """All the warnings, which are reasons to doubt the numbers, and all the remarks. Each is logged as well."""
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


def on_the_model(model: Classifier, texts: Texts, prediction: Prediction) -> Iterator[str]:
    if prediction.why_unsteady:
        yield f"{prediction.why_unsteady} Until then, its maps and their faithfulness are undefined."
    yield from model.cautions(texts)


def on_the_data(texts: Texts, similarity: Similarity | None, options: Options, seen: int | None) -> Iterator[str]:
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


def on_the_maps(maps: Maps, model: Classifier | None, options: Options) -> Iterator[str]:
    if maps.negative:
        yield f"There are negative weights in {', '.join(maps.negative)}. {_SIGNS[options.signed]}"
    if model is None:
        return
    if not model.offers("attention"):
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
        if "erasure" not in maps.by_name and not isinstance(model, Trained):
            yield "What the model leans on, and Kendall's τ against erasure, are left out. Add --explainers erasure."
        if model.offers("attention") and not can_replace_attention(model):
            yield "Shuffled and uniform attention are left out: they need the folder of a one-pass model from `fit`."
