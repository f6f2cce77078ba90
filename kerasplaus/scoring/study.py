"""The steps of `score` in their order, from a corpus and a model to the result."""

from dataclasses import dataclass

from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.classifiers.ours.trained import Trained
from kerasplaus.maps.asking import Asker
from kerasplaus.maps.journal import Journal
from kerasplaus.maps.probe import Probe
from kerasplaus.metrics.bootstrap import Resampler
from kerasplaus.reading.corpus import Corpus
from kerasplaus.report.result import Result
from kerasplaus.report.scores import ModelRecord
from kerasplaus.scoring import faithfulness
from kerasplaus.scoring.faithfulness import Effects
from kerasplaus.scoring.mapping import baselines, explain, own_maps, supplied_maps
from kerasplaus.scoring.measure import measure
from kerasplaus.scoring.prediction import predict
from kerasplaus.scoring.request import Options
from kerasplaus.scoring.rescaling import Maps
from kerasplaus.scoring.selection import select
from kerasplaus.scoring.shortcuts import find_shortcuts


@dataclass(frozen=True)
class Study:
    """The result, and what else `maps.jsonl` keeps for a later comparison."""

    result: Result
    maps: Maps
    effects: Effects


def study_maps(corpus: Corpus, options: Options) -> Study:
    """With no model: the supplied maps and the baselines."""
    selection = select(corpus, None, options)
    found = supplied_maps(corpus, selection.scored, options) | baselines(selection, options)
    maps = Maps.of(found, selection, signed=options.signed)
    return Study(measure(corpus, selection, maps, options), maps, {})


def study_model(corpus: Corpus, model: Classifier, record: ModelRecord, options: Options, journal: Journal) -> Study:
    asker, seed = Asker(model, journal), options.seed
    prediction = predict(asker, corpus.texts, merge=options.merge)
    selection = select(corpus, prediction.predicted, options)

    others = supplied_maps(corpus, selection.scored, options) | baselines(selection, options)
    probabilities = prediction.probabilities[selection.scored]
    probe = Probe(asker, selection.texts, probabilities, seed=seed, samples=options.samples, merge=options.merge)
    maps = Maps.of(own_maps(probe, prediction, selection, options) | others, selection, signed=options.signed)

    erasure = maps.raw.get("erasure")
    if erasure is None and options.faithfulness and isinstance(model, Trained):  # ours are quick enough to do unasked
        erasure = explain("erasure", probe, prediction, selection).weights[selection.places]
    effects = faithfulness.deletion_effects(probe, maps.rescaled, seed=seed) if options.faithfulness else {}

    result = measure(
        corpus,
        selection,
        maps,
        options,
        model=model,
        record=record,
        prediction=prediction,
        effects=effects,
        erasure=erasure,
    )
    scores = result.scores
    if erasure is not None and maps.sources[maps.main] == "model":
        highlighted = selection.truth[selection.places] if selection.has_highlights else None
        found = find_shortcuts(probe, highlighted, model.marked(selection.texts, maps.raw[maps.main], maps.main))
        scores["shortcuts"], scores["hides_reasons"] = found.table, found.hides_reasons
    if options.faithfulness:
        scores["faithfulness"] = {"percentages": list(faithfulness.PERCENTAGES)}
        if faithfulness.can_replace_attention(model):
            resampler = Resampler(corpus.texts.groups[selection.scored], seed=seed)
            scores["faithfulness"] |= faithfulness.shuffle_attention(probe, maps.raw["attention"], resampler, seed=seed)
            scores["faithfulness"] |= faithfulness.flatten_attention(
                asker, corpus.texts, corpus.gold, prediction.predicted, seed=seed
            )
    return Study(result, maps, effects)
