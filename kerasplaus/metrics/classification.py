"""How well the model labels pairs. A label is its place in `LABELS`, and -1 stands for no label."""

import numpy as np

from kerasplaus.arrays import Array, divide
from kerasplaus.data.examples import LABELS
from kerasplaus.metrics.bootstrap import Estimate, Resampler

_CLASSES = len(LABELS)


def classify(
    gold: Array, predicted: Array | None, premises: Array, *, seed: int
) -> tuple[dict[str, Estimate], list[list[int]] | None]:
    """Accuracy and macro F1 over the labelled pairs, and the confusion matrix, [gold][predicted].

    As in scikit-learn, macro F1 leaves out a class that is neither a gold label nor a prediction.
    """
    labelled = np.flatnonzero(gold >= 0)
    if predicted is None or not len(labelled):
        return {"accuracy": Estimate.alone(), "macro_f1": Estimate.alone()}, None
    cell = (gold * _CLASSES + predicted)[labelled]
    counts = Resampler(premises[labelled], seed=seed).totals(np.arange(len(cell)), cell, _CLASSES**2)
    confusion = counts.reshape(_CLASSES, _CLASSES, -1)
    right = np.einsum("ccr->cr", confusion)
    class_f1 = divide(2 * right, confusion.sum(axis=0) + confusion.sum(axis=1))
    estimates = {
        "accuracy": Estimate.of(right.sum(axis=0) / counts.sum(axis=0)),
        "macro_f1": Estimate.of(np.nanmean(class_f1, axis=0)),
    }
    return estimates, confusion[..., 0].astype(int).tolist()
