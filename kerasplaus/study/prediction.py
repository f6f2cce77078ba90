"""The study's first step: the corpus as arrays, and one pass of the classifier over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.maps.classifier import Classifier
from kerasplaus.maps.explainers import NEEDS
from kerasplaus.reading.corpus import Corpus
from kerasplaus.study.options import Options


@dataclass(frozen=True)
class Prediction:
    """It covers every example, scored or not. A label is its place among the task's, and -1 is no label."""

    corpus: Corpus
    texts: Texts
    gold: Array
    classifier: Classifier | None = None
    cautions: Sequence[str] = ()
    probabilities: Array | None = None
    attention: Array | None = None  # flat, and not rescaled

    @cached_property
    def predicted(self) -> Array | None:
        return None if self.probabilities is None else self.probabilities.argmax(axis=1)


def predict(corpus: Corpus, classifier: Classifier | None, options: Options) -> Prediction:
    texts, gold = Texts.of(corpus.examples), corpus.task.numbers(example.label for example in corpus.examples)
    if classifier is None:
        return Prediction(corpus, texts, gold)
    for name in options.explainers:  # before any slow work
        if (needed := NEEDS.get(name)) and needed not in classifier.offers:
            raise classifier.lacks(f"{needed}, which {name} needs")
    cautions = classifier.cautions(texts)
    if "attention" in classifier.offers:
        return Prediction(corpus, texts, gold, classifier, cautions, *classifier.attention(texts, options.merge))
    _, firsts, which = np.unique(classifier.keys(texts), return_index=True, return_inverse=True)
    distinct = np.sort(firsts)
    probabilities = classifier.probabilities(texts.take(distinct))[np.searchsorted(distinct, firsts[which])]
    return Prediction(corpus, texts, gold, classifier, cautions, probabilities)
