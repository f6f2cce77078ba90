"""Refusing what a model returns unless it is what was asked for. Each message names the input at fault."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, listed, quoted
from kerasplaus.maps.explaining import shown_example

_SUM_TOLERANCE = 0.02  # it admits half precision, and rounding to two places


def checked_probabilities(name: str, labels: Sequence[str], answer: Any, texts: Texts, rows: Array) -> Array:
    """The answer of the model `name` for these `rows` of `texts`, as a (rows, labels) array."""
    returned, values = f"The model {name} returned", _as_array(answer)
    if values is None or values.shape != (len(rows), len(labels)):
        if values is None:
            found = f"a {type(answer).__name__}, {quoted(answer, width=60)},"
        else:
            found = f"the shape {values.shape}"
        inputs = "1 input," if len(rows) == 1 else f"{len(rows)} inputs, the first of them"
        raise KerasplausError(
            f"{returned} {found} for {inputs} {shown_example(texts, rows[0])}. "
            f"Return probabilities of shape ({len(rows)}, {len(labels)}), one column for each of {listed(labels)}."
        )

    finite = np.isfinite(values).all(axis=1)
    if not finite.all():
        row = finite.argmin()
        raise KerasplausError(
            f"{returned} NaN or infinity: {_numbers(values[row])} for the input "
            f"{shown_example(texts, rows[row])}. It must answer any input, even an empty one."
        )
    misfits = (values < -1e-6).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > _SUM_TOLERANCE)
    if misfits.any():
        row = misfits.argmax()
        raise KerasplausError(
            f"{returned} {_numbers(values[row])}, with the sum {values[row].sum():.3g}, for the input "
            f"{shown_example(texts, rows[row])}. Probabilities are from 0 to 1 and sum to 1: if these are "
            "logits, apply a softmax."
        )
    return values


def checked_map(name: str, answer: Any, texts: Texts) -> Array:
    """The answer of the model `name`, as an array with one finite number for each token of `texts`."""
    weights = _as_array(answer)
    if weights is None or weights.shape != (texts.sentences.size,):
        found = f"a {type(answer).__name__}" if weights is None else f"the shape {weights.shape}"
        raise KerasplausError(
            f"The model {name} returned {found} as a map of {texts.sentences.size:,} tokens. "
            "Return one flat array, with a number for each token."
        )
    finite = np.isfinite(weights)
    if not finite.all():
        example = texts.examples.owner[finite.argmin()]
        raise KerasplausError(
            f"The model {name} returned NaN or infinity in its map of the input {shown_example(texts, example)}. "
            "Choose another map, or leave that input out."
        )
    return weights


def _as_array(answer: Any) -> Array | None:
    if isinstance(answer, np.ndarray) and answer.dtype in (np.float32, np.float64):
        return answer
    if hasattr(answer, "detach"):  # a tensor of PyTorch's
        return answer.detach().cpu().double().numpy()
    try:
        return None if answer is None else np.array(answer, float)
    except (TypeError, ValueError):
        return None


def _numbers(values: Array) -> str:
    shown = [f"{value:.3g}" for value in values[:8]]
    if len(values) > 8:
        shown.append("…")
    return f"[{', '.join(shown)}]"
