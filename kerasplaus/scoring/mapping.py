"""The study's third step: every map that is to be scored."""

import time
from dataclasses import dataclass, field
from functools import cached_property

from kerasplaus.arrays import Array, Numbers
from kerasplaus.maps.baselines import blind_maps
from kerasplaus.maps.methods import METHODS
from kerasplaus.maps.prior import word_prior
from kerasplaus.maps.probe import Probe
from kerasplaus.maps.supplied import read_map
from kerasplaus.metrics.scaling import min_max
from kerasplaus.scoring.request import SIGNED, Options
from kerasplaus.scoring.selection import Selection


@dataclass(frozen=True)
class Map:
    source: str  # "model", "supplied" or "baseline"
    weights: Array  # over all the tokens, as they were made; zeros where they were not
    predicted: Array | None = None  # the labels given by the model that the map is of
    details: Numbers = field(default_factory=dict)  # what an explainer says of itself
    seconds: float | None = None


@dataclass(frozen=True)
class Maps:
    selection: Selection
    by_name: dict[str, Map]  # in the order in which to show them
    signed: str
    probe: Probe | None
    erasure: Map | None  # for Kendall's τ and the shortcuts, even where it is not scored itself

    @property
    def main(self) -> str:
        return next(iter(self.by_name))

    @cached_property
    def raw(self) -> dict[str, Array]:
        """Of the scored tokens alone."""
        return {name: each.weights[self.selection.places].astype(float) for name, each in self.by_name.items()}

    @cached_property
    def rescaled(self) -> dict[str, Array]:
        sentences = self.selection.texts.sentences
        return {name: min_max(SIGNED[self.signed](weights), sentences) for name, weights in self.raw.items()}

    @property
    def with_signs(self) -> list[str]:
        """The maps that lose something in rescaling: those of a signed method, and any other that is negative."""
        own = [name for name, each in self.by_name.items() if each.source == "model"]
        return [name for name in self.by_name if name in self.negative or (name in own and METHODS[name].signed)]

    @cached_property
    def spans(self) -> Array | None:
        """The scored tokens that the main map marks, as `explain` would, if it is a map of the model."""
        if self.probe is None or self.by_name[self.main].source != "model":
            return None
        return self.probe.classifier.marked(self.selection.texts, self.raw[self.main], self.main)

    @cached_property
    def negative(self) -> list[str]:
        """The maps that have a weight below zero."""
        return [name for name, weights in self.raw.items() if (weights < 0).any()]


def gather_maps(selection: Selection, options: Options) -> Maps:
    prediction = selection.prediction
    supplied = {}
    for name, source in options.maps.items():
        found = read_map(source, prediction.corpus, prediction.texts, needed=selection.scored, merge=options.merge)
        supplied[name] = Map("supplied", found.weights, found.predicted)
    baselines = {name: Map("baseline", weights) for name, weights in _baselines(selection, options).items()}
    if prediction.classifier is None or prediction.probabilities is None:
        return Maps(selection, supplied | baselines, options.signed, None, None)

    classifier, probabilities = prediction.classifier, prediction.probabilities[selection.scored]
    probe = Probe(
        classifier,
        selection.texts,
        probabilities,
        seed=options.seed,
        samples=options.samples,
        merge=options.merge,
        journal=prediction.journal,
    )
    own = {}
    if prediction.attention is not None:
        own["attention"] = Map("model", prediction.attention, prediction.predicted)
    for name in options.explainers:
        if name not in own and name in classifier.methods:
            own[name] = _explain(name, probe, selection)
    erasure = own.get("erasure")
    if erasure is None and options.faithfulness and classifier.is_cheap:
        erasure = _explain("erasure", probe, selection)
    return Maps(selection, own | supplied | baselines, options.signed, probe, erasure)


def _explain(name: str, probe: Probe, selection: Selection) -> Map:
    began = time.perf_counter()
    weights, details = METHODS[name].make_map(probe)
    return Map("model", selection.widen(weights), selection.prediction.predicted, details, time.perf_counter() - began)


def _baselines(selection: Selection, options: Options) -> dict[str, Array]:
    """Nothing is scored against a truth that contains it."""
    texts, maps = selection.prediction.texts, {}
    if selection.similarity and selection.has_highlights:
        maps["heuristic"] = selection.similarity.heuristic
    if options.prior:
        maps["word_prior"] = word_prior(texts, options.prior)
    maps |= blind_maps(texts, seed=options.seed)
    return maps if selection.other_annotator is None else maps | {"other_annotator": selection.other_annotator}
