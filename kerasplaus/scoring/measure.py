"""The study's last step: maps and a truth in, every number out."""

import numpy as np

from kerasplaus import __version__
from kerasplaus.arrays import Array, Numbers, mean_where_defined, number_or_none
from kerasplaus.data.task import NLI
from kerasplaus.metrics.bootstrap import RESAMPLES, Resampler, differences, with_intervals
from kerasplaus.metrics.calibration import calibration_error
from kerasplaus.metrics.classification import classify
from kerasplaus.metrics.correlation import kendall_tau
from kerasplaus.scoring import against_heuristic, faithfulness
from kerasplaus.scoring.agreement import Agreement, measure_maps
from kerasplaus.scoring.breakdown import break_down
from kerasplaus.scoring.mapping import Maps
from kerasplaus.scoring.notes import write_notes
from kerasplaus.scoring.prediction import Prediction
from kerasplaus.scoring.request import Options
from kerasplaus.scoring.result import FORMAT, Result, Scores
from kerasplaus.scoring.selection import TRUTH_EPSILON
from kerasplaus.scoring.shares import WordKinds
from kerasplaus.scoring.shortcuts import find_shortcuts


def measure(maps: Maps, options: Options, model_record: Numbers) -> Result:
    """`model_record` is what the model says of itself, such as its name and the hash of its weights."""
    selection, seed = maps.selection, options.seed
    prediction, texts, truth = selection.prediction, selection.texts, selection.truth[selection.places]
    corpus, classifier, groups = prediction.corpus, prediction.classifier, prediction.texts.groups
    threshold = classifier.threshold if classifier and options.threshold == "model" else float(options.threshold)
    highlights = truth.astype(np.float64) if selection.has_highlights else None
    resampler, kinds = Resampler(groups[selection.scored], seed=seed), WordKinds(texts)

    classes = len(corpus.task.labels)
    labelling, confusion_matrix = classify(prediction.gold, prediction.predicted, groups, classes=classes, seed=seed)
    probe = maps.probe if options.faithfulness else None
    effects = faithfulness.deletion_effects(probe, maps.rescaled, seed=seed) if probe else {}
    owner = classifier if maps.by_name[maps.main].source == "model" else None  # of the main map
    own_threshold = owner.threshold if owner else None
    agreements = measure_maps(
        truth, maps.rescaled, effects, texts, threshold=threshold, own_threshold=own_threshold, resampler=resampler
    )
    main, *others = agreements

    sources = {name: each.source for name, each in maps.by_name.items()}
    contestants = {name: weights for name, weights in maps.rescaled.items() if sources[name] != "baseline"}
    versus = against_heuristic.HeuristicComparison()
    if selection.similarity:
        heuristic = selection.similarity.heuristic[selection.places]
        versus = against_heuristic.HeuristicComparison.of(heuristic, highlights, contestants, texts)
    seen = classifier.seen_in_training(texts) if classifier else None
    warnings, remarks = write_notes(maps, options, seen=seen, tagged=kinds.tagged is not None)

    scores = Scores(
        format=1 if corpus.task == NLI else FORMAT,
        version=__version__,
        model=None,
        model_revision=None,
        model_sha256=None,
        deterministic=prediction.is_deterministic,
        fields=list(corpus.task.fields),
        task_labels=list(corpus.task.labels),
        data=corpus.name,
        data_sha256=corpus.sha256,
        vectors=selection.similarity.vectors if selection.similarity else None,
        prior=options.prior.name if options.prior else None,
        signed=options.signed,
        merge=options.merge,
        limit=len(corpus.examples) if corpus.is_part else None,
        labels=selection.labels,
        threshold=threshold,
        own_threshold=own_threshold,
        own_threshold_chosen=owner is not None and owner.threshold_is_chosen,
        kept_share=_kept_share(prediction),
        seed=seed,
        resamples=RESAMPLES,
        seen_in_training=seen,
        pairs=len(prediction.texts),
        accuracy=number_or_none(labelling["accuracy"].value),
        accuracy_interval=labelling["accuracy"].interval(),
        macro_f1=number_or_none(labelling["macro_f1"].value),
        macro_f1_interval=labelling["macro_f1"].interval(),
        calibration_error=_calibration_error(prediction),
        confusion_matrix=confusion_matrix,
        selected_by=selection.selected_by,
        scored_pairs=len(texts),
        scored_groups=resampler.times_drawn.shape[1],
        scored_tokens=texts.sentences.size,
        truth=selection.truth_name,
        truth_epsilon=TRUTH_EPSILON if selection.truth_name == "heuristic" else None,
        highlight_rate=None if selection.truth_name == "none" else float(truth.mean()),
        main_map=main,
        maps={name: _map_numbers(name, maps, each, kinds, options) for name, each in agreements.items()},
        map_sources=sources,
        seconds={name: each.seconds for name, each in maps.by_name.items() if each.seconds is not None},
        differences={name: _lead(agreements, main, name) for name in others},
        human=None if highlights is None else kinds.shares(highlights),
        all_tokens=kinds.shares(np.ones(len(truth))),
        against_heuristic=versus.table,
        human_better_share=against_heuristic.human_better_share(versus.curves),
        correlation=versus.correlation,
        per_sentence=versus.per_sentence,
        breakdown=break_down(selection, maps.rescaled, threshold=threshold),
        warnings=warnings,
        notes=[*warnings, *remarks],
    )
    scores.update(model_record)  # type: ignore[typeddict-item]
    if maps.probe and maps.erasure is not None and maps.spans is not None:
        found = find_shortcuts(maps.probe, truth if selection.has_highlights else None, maps.spans)
        scores["shortcuts"], scores["hides_reasons"] = found.table, found.hides_reasons
    if options.faithfulness:
        scores["faithfulness"] = {"percentages": list(faithfulness.PERCENTAGES), **_replaced(maps, resampler, seed)}
    return Result(scores, maps, agreements, effects, versus.curves, versus.statistics)


def _lead(agreements: dict[str, Agreement], main: str, other: str) -> Numbers:
    """The main map's numbers minus another's. An annotator's map has two values, so any threshold is its own."""
    theirs = agreements[other].estimates
    if other == "other_annotator":
        theirs = theirs | {"own_token_f1": theirs["token_f1"]}
    return differences(agreements[main].estimates, theirs)


def _kept_share(prediction: Prediction) -> float | None:
    """The share of all the examples' tokens that a spans-only model read."""
    model = prediction.classifier
    if model is None or not model.is_spans_only or prediction.attention is None:
        return None
    return float(model.marked(prediction.texts, prediction.attention, "attention").mean())


def _map_numbers(name: str, maps: Maps, agreement: Agreement, kinds: WordKinds, options: Options) -> Numbers:
    weights: Array = maps.rescaled[name]
    numbers = with_intervals(agreement.estimates) | agreement.details | kinds.shares(weights)
    if options.faithfulness and maps.erasure is not None:
        tau = kendall_tau(weights, maps.erasure.weights[maps.selection.places], maps.selection.texts.sentences)
        numbers["kendall_tau_erasure"] = number_or_none(mean_where_defined(tau))
        numbers["undefined_sentences"]["kendall_tau_erasure"] = int(np.isnan(tau).sum())
    if options.faithfulness and maps.probe:
        numbers["faithfulness_model"] = maps.probe.classifier.name
    each, gold = maps.by_name[name], maps.selection.prediction.gold
    if each.predicted is not None and (judged := (gold >= 0) & (each.predicted >= 0)).any():
        numbers |= {"accuracy": float((each.predicted == gold)[judged].mean()), "accuracy_pairs": int(judged.sum())}
    return numbers | each.details


def _calibration_error(prediction: Prediction) -> float | None:
    gold, probabilities = prediction.gold, prediction.probabilities
    return (
        None if probabilities is None else number_or_none(calibration_error(gold[gold >= 0], probabilities[gold >= 0]))
    )


def _replaced(maps: Maps, resampler: Resampler, seed: int) -> Numbers:
    """Shuffled attention on the scored examples, and uniform attention on all that accuracy is measured on."""
    probe, whole = maps.probe, maps.selection.prediction
    if probe is None or whole.predicted is None or "replaced_attention" not in probe.classifier.offers:
        return {}
    shuffled = faithfulness.shuffle_attention(probe, maps.raw["attention"], resampler, seed=seed)
    return shuffled | faithfulness.flatten_attention(probe, whole.texts, whole.gold, whole.predicted, seed=seed)
