"""`kerasplaus score` as one function."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kerasplaus import __version__
from kerasplaus.arrays import Array
from kerasplaus.data.examples import PairLike, as_pairs, label_numbers
from kerasplaus.data.parts_of_speech import HOW_TO_INSTALL
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.errors import KerasplausError
from kerasplaus.files import require_writable
from kerasplaus.maps.alignment import check_merge
from kerasplaus.maps.baselines import baseline_maps
from kerasplaus.maps.heuristic import heuristic_map, unit_vectors
from kerasplaus.maps.supplied import read_map
from kerasplaus.metrics.bootstrap import RESAMPLES, Resampler
from kerasplaus.metrics.scaling import min_max
from kerasplaus.reading.corpus import Corpus, content_hash, read_corpus
from kerasplaus.reading.vectors import load_vectors
from kerasplaus.study.measure import Evidence, run_study
from kerasplaus.study.result import FORMAT, Scores, Study
from kerasplaus.study.saved_runs import write_maps, write_scores
from kerasplaus.study.selection import TRUTHS, select
from kerasplaus.workflows import model_maps, score_options

if TYPE_CHECKING:
    from kerasplaus.serving.predictor import Predictor

logger = logging.getLogger(__name__)


def score(
    data: str | Path | Iterable[PairLike],
    *,
    model: str | Path | Predictor | None = "plausible",
    labels: str | Iterable[str] = ("entailment",),
    vectors: str | Path = "bundled",
    threshold: float = 0.5,
    seed: int = 0,
    truth: str = "first",
    faithfulness: bool = False,
    explainers: str | Iterable[str] = (),
    maps: Mapping[str, str | Path | Sequence[Mapping[str, Any]]] | None = None,
    merge: str = "max",
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
    out: str | Path | None = None,
) -> Scores:
    """Measure how far a model's attention, and any other map, agrees with the words that people highlight.

    Args:
        data: a file, `sample`, `esnli[:train|dev|test]`, or a list of pairs.
        model: a folder, a shipped model's name or a loaded model. With None, TensorFlow is not imported.
        labels: the labels whose pairs are scored.
        vectors: the heuristic's word vectors: `bundled`, `glove.840B` or a file.
        threshold: a rescaled map picks the tokens above this.
        seed: for the random map, the breaking of ties, the shuffles and the bootstrap.
        truth: the `first` annotator, the `majority`, or the `union` of all.
        faithfulness: also measure how far the prediction depends on each map's words.
        explainers: more maps of the model: `gradient`, `integrated_gradients`, `erasure`.
        maps: maps made elsewhere, by name. Each is a file like `maps.jsonl`, or a list of such records.
        merge: a word takes the `max` or the `sum` of the weights of its pieces in those maps.
        columns, label_order: how to read the file, as for `read_pairs`.
        out: a folder for `scores.json`, `maps.jsonl` and the report.

    Returns:
        The content of `scores.json`, which `docs/metrics.md` describes.

    >>> scores = score("sample", model=None)
    >>> scores["maps"]["heuristic"]["auroc"] > scores["maps"]["uniform"]["auroc"] == 0.5
    True
    """
    labels, maps = score_options.checked_labels(labels), score_options.checked_maps(maps)
    threshold, seed = score_options.checked_threshold(threshold), score_options.checked_seed(seed)
    explainers = score_options.some_of(explainers, score_options.EXPLAINERS, "explainer")
    score_options.one_of(truth, TRUTHS, "truth")
    check_merge(merge)
    model = None if model == "none" else model
    if model is None and (faithfulness or explainers):
        raise KerasplausError("Faithfulness and the explainers have to run a model. Pass one, or leave them out.")
    if out is not None:
        require_writable(Path(out))

    corpus = _read(data, columns, label_order)
    pairs, tokens = corpus.pairs, TokenizedPairs.of(corpus.pairs)
    word_vectors = load_vectors(vectors, words=tokens.words)
    heuristic = heuristic_map(tokens, word_vectors)
    unit = unit_vectors(tokens.words, word_vectors)

    predictor = None if model is None else model_maps.open_model(model)
    probabilities = predicted = None
    given: dict[str, Array] = {}  # flat over all the pairs, and not rescaled
    if predictor is not None:
        predictor.warn_if_unknown(tokens)
        probabilities, given["attention"] = predictor.run(tokens)
        predicted = probabilities.argmax(axis=1)
    selection = select(pairs, tokens, predicted, heuristic, labels=labels, truth=truth)
    scored = selection.scored
    for name, source in maps.items():
        given[name] = read_map(
            source, pairs, tokens, needed=scored, row_numbers=corpus.row_numbers, rows=corpus.rows, merge=merge
        )

    raw: dict[str, Array] = {}
    explained: dict[str, Array] = {}
    checks: Scores = {}
    if predictor is not None:
        wanted = [*explainers, "erasure"] if faithfulness else explainers
        explained, checks = model_maps.explain(predictor, selection.tokens, wanted)
        raw = {"attention": given["attention"][selection.places]} | {name: explained[name] for name in explainers}
    raw |= {name: given[name][selection.places] for name in maps} | baseline_maps(selection, heuristic, seed=seed)
    rescaled = {name: min_max(weights, selection.tokens.sentences) for name, weights in raw.items()}

    evidence = Evidence(pairs, tokens, probabilities, heuristic, unit, selection, rescaled)
    resampler = Resampler(tokens.premise_groups[scored], seed=seed)
    interventions = {}
    if faithfulness and predictor is not None and probabilities is not None:
        effects = model_maps.delete_top_words(predictor, selection.tokens, probabilities[scored], rescaled, seed=seed)
        evidence = replace(evidence, effects=effects, erasure=explained["erasure"])
        interventions["faithfulness"] = model_maps.replace_attention(
            predictor, tokens, label_numbers(pairs), probabilities, given["attention"], selection, resampler, seed=seed
        )

    study = run_study(evidence, resampler, threshold=threshold, seed=seed)
    scores = {
        "format": FORMAT,
        "version": __version__,
        "model": None if predictor is None else predictor.name,
        "data": corpus.name,
        "data_sha256": corpus.sha256,
        "vectors": word_vectors.name,
        "labels": labels,
        "threshold": threshold,
        "seed": seed,
        "resamples": RESAMPLES,
        "seen_in_training": None if predictor is None else int(predictor.seen_in_training(selection.tokens).sum()),
        **study.scores,
        **interventions,
    }
    for name, check in checks.items():
        scores["maps"][name] |= check
    scores["notes"] = _notes(scores, evidence, is_sample=isinstance(data, str) and data == "sample")
    if out is not None:
        main_map = scores["main_map"]
        main_weights = given[main_map] if main_map in given else selection.widen(rescaled[main_map])
        # The report browses every pair, so it gets the attention of those that were not scored too.
        whole = {"attention": min_max(given["attention"], tokens.sentences)} if predictor is not None else {}
        _save(replace(study, scores=scores, maps=study.maps | whole), main_weights, evidence, Path(out))
    return scores


def _read(
    data: str | Path | Iterable[PairLike], columns: Mapping[str, str] | None, label_order: Sequence[str] | None
) -> Corpus:
    if isinstance(data, str | Path):
        return read_corpus(data, columns=columns, label_order=label_order)
    if columns or label_order:
        raise KerasplausError("`columns` and `label_order` say how to read a file. Leave them out for a list of pairs.")
    pairs = as_pairs(data) if isinstance(data, Iterable) else []
    if not pairs:
        raise KerasplausError("There are no pairs to score. Pass a file, or a list such as [(premise, hypothesis)].")
    return Corpus("pairs", content_hash(pairs), pairs, list(range(len(pairs))), len(pairs), {}, 0)


def _notes(scores: Scores, evidence: Evidence, *, is_sample: bool) -> list[str]:
    """What a reader of the figures should know. Each note is logged as well."""
    warnings, remarks = list(evidence.selection.notes), []
    if seen := scores["seen_in_training"]:
        warnings.append(
            f"{seen:,} of the {scores['scored_pairs']:,} scored pairs were in the model's training data, "
            "so its figures here may be better than on new pairs."
        )
    tokens = evidence.selection.tokens
    has_vector = np.count_nonzero(evidence.unit_vectors, axis=1)[tokens.codes[tokens.is_content]] > 0
    if 2 * has_vector.sum() < len(has_vector):
        warnings.append(
            f"Only {has_vector.mean():.0%} of the content words have a vector, so the heuristic sees little but "
            "exact matches. Pass other --vectors."
        )
    if is_sample:
        remarks.append(
            "The sample is small and model-labelled, so its figures are only a demonstration. "
            "For the real test set: kerasplaus score --data esnli"
        )
    if scores["all_tokens"]["part_of_speech_shares"] is None:
        remarks.append(HOW_TO_INSTALL)
    for note in warnings + remarks:
        logger.log(logging.WARNING if note in warnings else logging.INFO, "%s", note)
    return warnings + remarks


def _save(study: Study, main_weights: Array, evidence: Evidence, folder: Path) -> None:
    from kerasplaus.report.writing import write_report  # Matplotlib is slow to import, and only this needs it

    write_maps(study, main_weights, evidence.effects, folder)
    write_scores(study.scores, folder)
    write_report(study, folder)
