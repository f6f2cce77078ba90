"""A classifier as its user meets it."""

import logging
from collections.abc import Iterable
from itertools import compress

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import ExampleLike, as_examples
from kerasplaus.data.task import SINGLE, require_fields
from kerasplaus.data.texts import Texts
from kerasplaus.errors import error_at
from kerasplaus.maps.classifier import Classifier
from kerasplaus.metrics.scaling import min_max, sum_to_one
from kerasplaus.reading.formats.tables import is_table
from kerasplaus.reading.rows import read_rows
from kerasplaus.serving.explanation import Explanation, Explanations, Reading

log = logging.getLogger(__name__)


class Predictor:
    """Its public parts are `predict`, `explain`, `name`, `labels` and `threshold`.

    Examples are a list of strings, of (premise, hypothesis) tuples, of `Text`s or of `Pair`s, or else a table.
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.name = classifier, classifier.name
        self.labels, self.threshold = classifier.task.labels, classifier.threshold

    def predict(self, pairs: Iterable[ExampleLike]) -> Array:
        """The probability of each of `labels`: (examples, labels)."""
        return self.classifier.probabilities(self._texts(pairs))

    def explain(self, pairs: Iterable[ExampleLike]) -> list[Explanation]:
        """For each example, the label, the probabilities, the tokens with their attention, and the spans to mark."""
        texts = self._texts(pairs)
        probabilities, attention = self.classifier.attention(texts)
        if not len(texts):
            return Explanations()
        weights = sum_to_one(attention, texts.sentences).astype(np.float32)
        picked = min_max(attention, texts.sentences) > self.threshold
        parts = map(texts.split, (weights, texts.offsets, picked, self.classifier.unknown(texts)))
        explanations = Explanations()
        for row, *by_field, unknown in zip(probabilities, texts.strings(), texts.token_lists(), *parts, strict=True):
            readings = {field: _reading(*each) for field, *each in zip(texts.fields, *by_field, strict=True)}
            new = [
                word
                for each, flags in zip(readings.values(), unknown, strict=True)
                for word in compress(each.tokens, flags)
            ]
            explanations.append(
                Explanation(self.labels[row.argmax()], self.labels, row, list(dict.fromkeys(new)), readings)
            )
        return explanations

    def _texts(self, items: Iterable[ExampleLike]) -> Texts:
        fields = self.classifier.task.fields
        if is_table(items):
            rows = list(read_rows(items, with_annotations=False))
            for row in rows:
                require_fields(fields, row.example.fields, name="the data")
                if row.problem:
                    raise error_at("the data", row.line, f"{row.problem}. Mend or remove the row.")
            items = [row.example for row in rows]
        texts = Texts.of(as_examples(items, fields), fields or SINGLE)
        for caution in self.classifier.cautions(texts):
            log.warning("%s", caution)
        return texts


def _reading(text: str, tokens: list[str], weights: Array, offsets: Array, picked: Array) -> Reading:
    places = offsets.tolist()
    spans: list[list[int]] = []
    for number in np.flatnonzero(picked).tolist():
        if number and picked[number - 1]:
            spans[-1][1] = places[number][1]
        else:
            spans.append(list(places[number]))
    return Reading(text, tokens, weights, places, spans)
