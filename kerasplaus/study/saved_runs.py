"""The folder that `score` leaves: `scores.json`, and `maps.jsonl` with all that a later comparison needs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS
from kerasplaus.data.segments import Segments
from kerasplaus.data.texts import SIDES
from kerasplaus.errors import KerasplausError
from kerasplaus.files import replacing
from kerasplaus.study.result import FORMAT, Scores, Study

SCORES_FILE, MAPS_FILE = "scores.json", "maps.jsonl"
_NEEDED_KEYS = {"data": str, "data_sha256": str, "labels": list, "truth": str, "threshold": float, "maps": dict}


@dataclass(frozen=True)
class SavedMaps:
    """`maps.jsonl` as arrays. A label is its place in `LABELS`, or -1."""

    gold: Array
    predicted: Array | None
    premises: Array  # a number for each pair's premise
    scored: Array
    # The rest cover the scored pairs alone.
    sentences: Segments
    truth: Array
    maps: dict[str, Array]
    effects: dict[str, dict[str, Array]]


def write_scores(scores: Scores, folder: Path) -> None:
    with replacing(folder / SCORES_FILE) as draft:
        draft.write_text(json.dumps(scores, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_maps(study: Study, main_weights: Array, effects: dict[str, dict[str, Array]], folder: Path) -> None:
    """`main_weights` is the main map before rescaling. Numbers keep every digit, since rounding would make ties."""
    with replacing(folder / MAPS_FILE) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for record in _records(study, main_weights, effects):
            file.write(json.dumps(record, separators=(",", ":"), allow_nan=False) + "\n")


def _records(study: Study, main_weights: Array, effects: dict[str, dict[str, Array]]) -> Iterator[dict[str, Any]]:
    words = np.array(study.tokens.words, object)[study.tokens.codes]
    bounds = [*study.tokens.sentences.starts.tolist(), len(words)]
    truth, place_among_scored = study.truth.astype(np.int8), study.scored.cumsum() - 1
    for i, pair in enumerate(study.pairs):
        record: dict[str, Any] = {
            "id": pair.id,
            "label": pair.label,
            "predicted_label": None if study.predicted is None else LABELS[study.predicted[i]],
            "probabilities": None if study.probabilities is None else study.probabilities[i].tolist(),
            "scored": bool(study.scored[i]),
        }
        has_truth = pair.premise_highlights or study.scores["truth"] == "heuristic"
        for sentence, side in enumerate(SIDES, 2 * i):
            span = slice(bounds[sentence], bounds[sentence + 1])
            record[f"{side}_tokens"] = words[span].tolist()
            record[f"{side}_weights"] = main_weights[span].tolist()
            record[f"{side}_highlights"] = truth[span].tolist() if has_truth else None
        if study.scored[i]:
            span = slice(bounds[2 * i], bounds[2 * i + 2])
            record["maps"] = {name: weights[span].tolist() for name, weights in study.maps.items()}
            if effects:
                record["faithfulness"] = {
                    name: {effect: float(values[place_among_scored[i]]) for effect, values in of_map.items()}
                    for name, of_map in effects.items()
                }
        yield record


def read_scores(folder: Path) -> Scores:
    path, advice = folder / SCORES_FILE, "Pass a folder made by `kerasplaus score --out`."
    try:
        scores = json.loads(path.read_bytes())
    except OSError as error:
        raise KerasplausError(f"{path}: cannot read ({error.strerror}). {advice}") from error
    except (ValueError, RecursionError) as error:
        raise KerasplausError(f"{path}: not valid JSON. {advice}") from error
    version = scores.get("format") if isinstance(scores, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise KerasplausError(f"{path}: format {version} is newer than this kerasplaus reads ({FORMAT}). Upgrade it.")
    if (
        version != FORMAT
        or not all(isinstance(scores.get(key), kind) for key, kind in _NEEDED_KEYS.items())
        or not all(isinstance(figures, dict) for figures in scores["maps"].values())
    ):
        raise KerasplausError(f"{path}: these are not kerasplaus scores. {advice}")
    return scores


def read_maps(folder: Path) -> SavedMaps:
    path = folder / MAPS_FILE
    try:
        with path.open(encoding="utf-8") as file:
            return _gather(json.loads(line) for line in file if line.strip())
    except OSError as error:
        raise KerasplausError(f"cannot read its {MAPS_FILE} ({error.strerror})") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise KerasplausError(f"its {MAPS_FILE} is damaged") from error


def _gather(records: Iterator[dict[str, Any]]) -> SavedMaps:
    numbers = {label: number for number, label in enumerate((None, *LABELS), -1)}
    premise_numbers: dict[tuple[str, ...], int] = {}
    rows, flags = [], []
    maps: dict[str, list[Array]] = {}
    effects: dict[str, dict[str, list[float]]] = {}
    for record in records:
        premise = premise_numbers.setdefault(tuple(record["premise_tokens"]), len(premise_numbers))
        rows.append((numbers[record["label"]], numbers[record["predicted_label"]], premise, bool(record["scored"])))
        if record["scored"]:
            flags += [record[f"{side}_highlights"] for side in SIDES]
            for name, weights in record["maps"].items():
                maps.setdefault(name, []).append(np.array(weights, np.float64))
            for name, of_map in record.get("faithfulness", {}).items():
                for effect, value in of_map.items():
                    effects.setdefault(name, {}).setdefault(effect, []).append(float(value))

    gold, predicted, premises, scored = np.array(rows).T
    sentences = Segments([len(sentence) for sentence in flags])
    if not maps or any(len(values) != scored.sum() for of_map in effects.values() for values in of_map.values()):
        raise ValueError("A scored pair lacks some of its figures.")
    return SavedMaps(
        gold=gold,
        predicted=None if (predicted < 0).any() else predicted,
        premises=premises,
        scored=scored.astype(bool),
        sentences=sentences,
        truth=np.fromiter(chain.from_iterable(flags), bool),
        maps={name: np.concatenate(parts).reshape(sentences.size) for name, parts in maps.items()},
        effects={name: {effect: np.array(each) for effect, each in of_map.items()} for name, of_map in effects.items()},
    )
