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
    gold, predicted, resampler = gold[labelled], predicted[labelled], Resampler(groups[labelled], seed=seed)
    examples = np.arange(len(labelled))
    right = resampler.totals(examples, gold, classes, gold == predicted)
    true, said = (resampler.totals(examples, labels, classes) for labels in (gold, predicted))
    estimates = {
        "accuracy": Estimate.of(right.sum(axis=0) / true.sum(axis=0)),
        "macro_f1": Estimate.of(np.nanmean(divide(2 * right, true + said), axis=0)),
    }
    return estimates, np.bincount(gold * classes + predicted, minlength=classes**2).reshape(classes, -1).tolist()
