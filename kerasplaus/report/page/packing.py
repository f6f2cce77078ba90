"""The pairs of a study, packed small for the page's pair browser. `browser.js` unpacks them.

The packing is base64 of zlib of a line of JSON, a newline, and signed bytes. The bytes are hundredths: for each pair
in turn, each map over its tokens, then, for a pair, its similarity matrix row by row. The last pair is not one of the
list: it is the typical example.
"""

import base64
import json
import unicodedata
import zlib
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import noun
from kerasplaus.data.tokens import token_spans, tokenize
from kerasplaus.drawing.words import NEGATIVE_RAMP, RAMP
from kerasplaus.errors import printable
from kerasplaus.maps.heuristic import cosine_matrix
from kerasplaus.report.map_names import TRUTH, title
from kerasplaus.report.result import Result
from kerasplaus.report.typical import typical_example

BUDGET = 7_000_000  # bytes of the page, which with its figures stays under 10 MB
MOST_PAIRS = 20_000  # more would make the page slow on a phone, however well they packed
MOST_CELLS = 10_000  # of a similarity matrix


def filter_words(result: Result) -> list[str]:
    """Each phrase that the model leans on, as the browser's filter takes it: its tokens, with spaces between."""
    return [printable(" ".join(tokenize(row["word"]))) for row in result.scores.get("shortcuts", [])]


def pack_pairs(result: Result, *, budget: int = BUDGET) -> tuple[str, int]:
    """The packed pairs, and how many they are. Scored pairs come first, and the last are dropped if not all fit."""
    order = np.argsort(~result.scored, kind="stable")[:MOST_PAIRS]
    while True:
        packed = _pack(result, np.append(order, typical_example(result)))
        if len(packed) <= budget or not len(order):
            return packed, len(order)
        order = order[: int(0.95 * len(order) * budget / len(packed))]


def _pack(result: Result, chosen: Array) -> str:
    texts, similarity = result.texts.take(chosen), result.similarity
    shown = result.shown | ({"heuristic": similarity.heuristic} if similarity else {})
    rows = [(TRUTH if result.has_highlights else "(truth)", result.truth)]
    rows += [(title(result.scores, name), values) for name, values in shown.items()]
    places = result.texts.examples.tokens_of(chosen)
    maps = np.stack([_hundredths(values[places]) for _, values in rows], axis=1)
    unit = similarity.unit.astype(np.float32) if similarity else None

    pairs, numbers, examples = [], [], result.examples
    for n, fields, values in zip(chosen.tolist(), texts.split(texts.codes), texts.examples.split(maps), strict=True):
        numbers.append(values.T.tobytes())
        if unit is not None and len(fields[0]) * len(fields[1]) <= MOST_CELLS:
            numbers.append(_hundredths(cosine_matrix(fields[0], fields[1], unit)).tobytes())
        pairs.append(_facts(result, n) | {"tokens": [_as_written(text) for text in examples[n].texts]})
    head = {
        "fields": texts.fields,
        "maps": [printable(name) for name, _ in rows],
        "noun": noun(texts.fields),
        "labels": [printable(label) for label in result.scores["task_labels"]],
        "words": list(dict.fromkeys(filter_words(result))),
        "ramp": RAMP,
        "negativeRamp": NEGATIVE_RAMP,
        "mostCells": MOST_CELLS,
        "pairs": pairs,
    }
    text = json.dumps(head, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode() + b"\n" + b"".join(numbers), 3)).decode()


def _as_written(text: str) -> str:
    """The tokens in their own spelling, with a tab between each two, and a space after those that had one."""
    pieces = [
        printable(text[start:end]) + (" " if text[end : end + 1].isspace() else "") for start, end in token_spans(text)
    ]
    return unicodedata.normalize("NFC", "\t".join(pieces))


def _facts(result: Result, n: int) -> dict[str, Any]:
    example, agreement, predicted = result.examples[n], float(result.agreement[n]), result.predicted_label(n)
    return {
        "id": f"{noun(example.fields)} {n + 1}" if example.id is None else printable(str(example.id)),
        "label": None if example.label is None else printable(example.label),
        "predicted": None if predicted is None else printable(predicted),
        "confidence": None if result.probabilities is None else round(float(result.probabilities[n].max()), 2),
        "scored": bool(result.scored[n]),
        "agreement": round(agreement, 3) if np.isfinite(agreement) else None,
    }


def _hundredths(values: Array) -> Array:
    return np.rint(100 * values.astype(np.float32)).astype(np.int8)
