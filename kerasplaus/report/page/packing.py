"""The pairs of a study, packed small for the page's pair browser. `browser.js` unpacks them.

The packing is base64 of zlib of a line of JSON, a newline, and signed bytes. The bytes are hundredths: for each pair
in turn, each map over its tokens, then its similarity matrix row by row.
"""

import base64
import json
import zlib
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS
from kerasplaus.maps.heuristic import cosine_matrix
from kerasplaus.report.words import DARK_FROM, RAMP, printable
from kerasplaus.study.result import Study

BUDGET = 7_000_000  # bytes of the page, which with its figures stays under 10 MB
MOST_PAIRS = 20_000  # more would make the page slow on a phone, however well they packed
MOST_CELLS = 10_000  # of a similarity matrix


def pack_pairs(study: Study, *, budget: int = BUDGET) -> tuple[str, int]:
    """The packed pairs, and how many they are. Scored pairs come first, and the last are dropped if not all fit."""
    order = np.argsort(~study.scored, kind="stable")[:MOST_PAIRS]
    while True:
        packed = _pack(study, order)
        if len(packed) <= budget or not len(order):
            return packed, len(order)
        order = order[: int(0.95 * len(order) * budget / len(packed))]


def _pack(study: Study, chosen: Array) -> str:
    has_highlights = study.scores["truth"] != "heuristic"
    shown = study.maps | {"heuristic": study.heuristic}  # which is known for every pair, scored or not
    rows = [("highlights" if has_highlights else "truth", study.truth), *shown.items()]
    maps = np.stack([_hundredths(values) for _, values in rows])
    words = [printable(word) for word in study.tokens.words]
    unit = study.unit_vectors.astype(np.float32)
    starts, lengths = study.tokens.sentences.starts, study.tokens.sentences.lengths

    pairs, numbers = [], []
    for n in chosen.tolist():
        start, middle, end = starts[2 * n], starts[2 * n + 1], starts[2 * n + 1] + lengths[2 * n + 1]
        premise, hypothesis = study.tokens.codes[start:middle], study.tokens.codes[middle:end]
        numbers.append(maps[:, start:end].tobytes())
        if len(premise) * len(hypothesis) <= MOST_CELLS:
            numbers.append(_hundredths(cosine_matrix(premise, hypothesis, unit)).tobytes())
        tokens = [" ".join(words[code] for code in codes.tolist()) for codes in (premise, hypothesis)]
        pairs.append(_facts(study, n) | {"tokens": tokens})
    head = {
        "maps": [printable(name) for name, _ in rows],
        "main": 1 + list(study.maps).index(study.scores["main_map"]),
        "ramp": RAMP,
        "darkFrom": DARK_FROM,
        "mostCells": MOST_CELLS,
        "pairs": pairs,
    }
    text = json.dumps(head, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode() + b"\n" + b"".join(numbers), 3)).decode()


def _facts(study: Study, n: int) -> dict[str, Any]:
    pair, agreement = study.pairs[n], float(study.agreement[n])
    return {
        "id": f"pair {n + 1}" if pair.id is None else printable(str(pair.id)),
        "text": printable(f"{pair.premise} {pair.hypothesis}"),
        "label": pair.label,
        "predicted": None if study.predicted is None else LABELS[study.predicted[n]],
        "confidence": None if study.probabilities is None else round(float(study.probabilities[n].max()), 2),
        "scored": bool(study.scored[n]),
        "agreement": round(agreement, 3) if np.isfinite(agreement) else None,
    }


def _hundredths(values: Array) -> Array:
    return np.rint(100 * values.astype(np.float32)).astype(np.int8)
