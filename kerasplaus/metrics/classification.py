"""How well the model labels examples. A label is its place among the task's, and -1 stands for no label."""

import numpy as np

from kerasplaus.arrays import Array, divide
from kerasplaus.metrics.bootstrap import Estimate, Resampler


def classify(
    gold: Array, predicted: Array | None, groups: Array, *, classes: int, seed: int
) -> tuple[dict[str, Estimate], list[list[int]] | None]:
    """Accuracy and macro F1 over the labelled examples, and the confusion matrix, [gold][predicted].

    As in scikit-learn, macro F1 leaves out a class that is neither a gold label nor a prediction.
    """
    labelled = np.flatnonzero(gold >= 0)
    if predicted is None or not len(labelled):
        return {"accuracy": Estimate.alone(), "macro_f1": Estimate.alone()}, None
    cell = (gold * classes + predicted)[labelled]
    counts = Resampler(groups[labelled], seed=seed).totals(np.arange(len(cell)), cell, classes**2)
    confusion = counts.reshape(classes, classes, -1)
    right = np.einsum("ccr->cr", confusion)
    class_f1 = divide(2 * right, confusion.sum(axis=0) + confusion.sum(axis=1))
    estimates = {
        "accuracy": Estimate.of(right.sum(axis=0) / counts.sum(axis=0)),
        "macro_f1": Estimate.of(np.nanmean(class_f1, axis=0)),
    }
    return estimates, confusion[..., 0].astype(int).tolist()
