"""The steps of `Classifier.explain`: predict, make the map, mark its words, and check them."""

import logging
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, listed, quoted, whole_number
from kerasplaus.maps.explanation import Explanation, Explanations, Reading
from kerasplaus.maps.methods import Method, find_method
from kerasplaus.maps.probe import Probe, checked_samples, first_pass
from kerasplaus.metrics.scaling import sum_to_one

if TYPE_CHECKING:
    from kerasplaus.classifiers.classifier import Classifier

log = logging.getLogger(__name__)


def explain_texts(
    model: "Classifier", texts: Texts, *, method: str | None, check: bool, samples: int, seed: int, label: str | None
) -> Explanations:
    chosen = find_method(model.methods[0] if method is None else method)
    model.require(chosen.needs)
    samples, seed = checked_samples(samples), whole_number(seed, "seed", least=0)
    classes = None if label is None else np.full(len(texts), _place_of(label, model, chosen))
    if not len(texts):
        return Explanations()

    probabilities, attention = first_pass(model, texts)
    probe = Probe(model, texts, probabilities, attention=attention, classes=classes, seed=seed, samples=samples)
    weights, _ = chosen.make_map(probe)
    for warning in probe.warnings:
        log.warning("%s", warning)
    marked = model.marked(texts, weights, chosen.name)
    if chosen.name == "attention":  # special pieces, which are no words, may have had a part of it
        weights = sum_to_one(weights, texts.sentences).astype(np.float32)
    alone, without = _check(model, texts, marked, probabilities, chosen) if check else (None, None)

    by_example = zip(
        texts.strings(), texts.token_lists(), *map(texts.split, (weights, texts.offsets, marked)), strict=True
    )
    unknown, explanations = texts.split(model.unknown(texts)), Explanations()
    for number, parts in enumerate(by_example):
        readings = {field: _reading(*own) for field, *own in zip(texts.fields, *parts, strict=True)}
        explanations.append(
            Explanation(
                label=model.labels[probabilities[number].argmax()],
                labels=model.labels,
                probabilities=probabilities[number],
                unknown_words=_unknown_words(readings, unknown[number]),
                readings=readings,
                method=chosen.name,
                explained_label=model.labels[probe.classes[number]] if chosen.explains_a_label else None,
                spans_alone=None if alone is None else alone[number],
                without_spans=None if without is None else without[number],
            )
        )
    return explanations


def _place_of(label: str, model: "Classifier", method: Method) -> int:
    found = model.task.find(label)
    if found is None:
        raise KerasplausError(f"Unknown label {quoted(label)}. Use one of {listed(model.labels)}.")
    if not method.explains_a_label:
        log.warning(
            f"{method.title} is the same map whatever the label. For one label's, use a method such as erasure."
        )
    return model.labels.index(found)


def _check(
    model: "Classifier", texts: Texts, marked: Array, probabilities: Array, method: Method
) -> tuple[Array, Array]:
    """The probabilities on the marked words alone, and on all but those."""
    without = model.probabilities(texts.keep(~marked))
    if model.is_spans_only and method.name == "attention":  # it read those words alone in the first place
        return probabilities, without
    return model.probabilities(texts.keep(marked)), without


def _reading(text: str, tokens: list[str], weights: Array, offsets: Array, marked: Array) -> Reading:
    places = offsets.tolist()
    spans: list[list[int]] = []
    for number in np.flatnonzero(marked).tolist():
        if number and marked[number - 1]:
            spans[-1][1] = places[number][1]
        else:
            spans.append(list(places[number]))
    return Reading(text, tokens, weights, places, spans)


def _unknown_words(readings: dict[str, Reading], flags: tuple[Array, ...]) -> list[str]:
    words = (word for each, own in zip(readings.values(), flags, strict=True) for word in compress(each.tokens, own))
    return list(dict.fromkeys(words))
