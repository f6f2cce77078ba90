"""The study's first step: the corpus as arrays, and one pass of the classifier over it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.journal import Journal
from kerasplaus.maps.probe import first_pass
from kerasplaus.reading.corpus import Corpus
from kerasplaus.scoring.request import Options

if TYPE_CHECKING:
    from kerasplaus.classifiers.classifier import Classifier

RUN_TWICE = 6  # how many examples are given to the model again, to see that it repeats itself


@dataclass(frozen=True)
class Prediction:
    """It covers every example, scored or not. A label is its place among the task's, and -1 is no label."""

    corpus: Corpus
    texts: Texts
    gold: Array
    classifier: "Classifier | None" = None
    cautions: Sequence[str] = ()
    probabilities: Array | None = None
    attention: Array | None = None  # flat, and not rescaled
    unsteadiness: float = 0.0  # the most that a probability moved when its input was run again
    journal: Journal = field(default_factory=Journal)

    @cached_property
    def predicted(self) -> Array | None:
        return None if self.probabilities is None else self.probabilities.argmax(axis=1)

    @property
    def is_deterministic(self) -> bool | None:
        return None if self.classifier is None else self.unsteadiness <= self.classifier.rounding


def predict(corpus: Corpus, classifier: "Classifier | None", options: Options, journal: Journal) -> Prediction:
    texts, gold = Texts.of(corpus.examples), corpus.task.numbers(example.label for example in corpus.examples)
    if classifier is None:
        return Prediction(corpus, texts, gold)
    cautions = classifier.cautions(texts)
    probabilities, attention = first_pass(classifier, texts, merge=options.merge, journal=journal)
    unsteadiness = _run_again(classifier, texts, probabilities, journal)
    return Prediction(corpus, texts, gold, classifier, cautions, probabilities, attention, unsteadiness, journal)


def _run_again(classifier: "Classifier", texts: Texts, probabilities: Array, journal: Journal) -> float:
    """How far a few answers move when they are asked for again. A resumed run thereby knows its model, too.

    They are the least and the most sure ones: dropout shows best in the first, and noise alone in either.
    """
    _, distinct = np.unique(classifier.keys(texts), return_index=True)
    by_sureness = distinct[np.lexsort((distinct, probabilities[distinct].max(axis=1)))]
    chosen = np.union1d(by_sureness[: RUN_TWICE - 2], by_sureness[-2:])
    few, replayed = texts.take(chosen), journal.replayed
    [again] = journal.answer(few, lambda asked: [classifier.probabilities(asked)])
    unsteadiness = float(np.abs(again - probabilities[chosen]).max())

    came_from_file = journal.replayed > replayed
    if came_from_file and unsteadiness <= classifier.rounding:
        moved = np.abs(classifier.probabilities(few) - again).max()
        if moved > classifier.rounding:
            raise KerasplausError(
                f"Cannot resume, because the model {classifier.name} no longer answers as it did: a probability has "
                f"moved by {moved:.3f}. Use the first run's model, or start again without --resume."
            )
    return unsteadiness
