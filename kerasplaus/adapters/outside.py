"""What every model from elsewhere has in common: it reads the user's own strings, and its answers are checked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, listed, quoted
from kerasplaus.maps.classifier import Classifier


class OutsideClassifier(Classifier):
    tokens_at_once = 30_000

    def keys(self, texts: Texts) -> Array:
        """It may see case and spacing, which our tokens leave out."""
        return np.fromiter(map(hash, texts.strings()), np.int64)

    def checked(self, answer: Any, rows: int) -> Array:
        """What the model gave back, as (rows, labels) probabilities."""
        labels, who = self.task.labels, f"The model {self.name} returned"
        wanted = f"Return probabilities of shape ({rows}, {len(labels)}), one column for each of {listed(labels)}."
        try:
            values = np.array(answer.detach().cpu().double().numpy() if hasattr(answer, "detach") else answer, float)
        except (TypeError, ValueError):
            values = None
        if values is None or answer is None:
            raise KerasplausError(f"{who} a {type(answer).__name__}, {quoted(answer, width=60)}. {wanted}")
        if values.shape != (rows, len(labels)):
            raise KerasplausError(f"{who} the shape {values.shape} for {rows} input{'s' * (rows > 1)}. {wanted}")
        finite = np.isfinite(values).all(axis=1)
        if not finite.all():
            raise KerasplausError(
                f"{who} NaN or infinity: {_row(values[finite.argmin()])}. It must answer any input, even an empty one."
            )
        # The tolerance admits half precision, and rounding to two places.
        misfits = (values < -1e-6).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > 0.02)
        if misfits.any():
            row = values[misfits.argmax()]
            raise KerasplausError(
                f"{who} {_row(row)}, with the sum {row.sum():.3g}. Probabilities are from 0 to 1 and sum to 1: "
                "if these are logits, apply a softmax."
            )
        return values


def batches_by_length(lengths: Array, room: int, *, equal: bool = False) -> Iterator[Array]:
    """Example numbers, the longest first, in batches of at most `room` tokens with padding. If `equal`, with none."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        batch = order[start : start + max(room // max(lengths[order[start]], 1), 1)]
        batch = batch[lengths[batch] == lengths[batch[0]]] if equal else batch
        start += len(batch)
        yield batch


def _row(values: Array) -> str:
    return f"[{', '.join(f'{value:.3g}' for value in values[:8])}{', …' * (len(values) > 8)}]"
