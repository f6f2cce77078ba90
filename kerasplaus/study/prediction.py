"""The study's first step: the corpus as arrays, and one pass of the classifier over it."""

from dataclasses import dataclass
from functools import cached_property

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.maps.classifier import Classifier
from kerasplaus.reading.corpus import Corpus


@dataclass(frozen=True)
class Prediction:
    """It covers every example, scored or not. A label is its place among the task's, and -1 is no label."""

    corpus: Corpus
    texts: Texts
    gold: Array
    classifier: Classifier | None = None
    probabilities: Array | None = None
    attention: Array | None = None  # flat, and not rescaled

    @cached_property
    def predicted(self) -> Array | None:
        return None if self.probabilities is None else self.probabilities.argmax(axis=1)


def predict(corpus: Corpus, classifier: Classifier | None) -> Prediction:
    texts, gold = Texts.of(corpus.pairs), corpus.task.numbers(example.label for example in corpus.pairs)
    if classifier is None:
        return Prediction(corpus, texts, gold)
    classifier.check(texts)
    if "attention" in classifier.offers:
        return Prediction(corpus, texts, gold, classifier, *classifier.attention(texts))
    return Prediction(corpus, texts, gold, classifier, classifier.probabilities(texts))
