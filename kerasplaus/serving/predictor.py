"""A classifier as its user meets it."""

from collections.abc import Iterable

from kerasplaus.arrays import Array
from kerasplaus.data.examples import PairLike, as_pairs
from kerasplaus.data.texts import Texts
from kerasplaus.maps.classifier import Classifier
from kerasplaus.serving.explanation import Explanation, Explanations


class Predictor:
    """Its public parts are `predict` and `explain`."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.name = classifier, classifier.name

    def predict(self, pairs: Iterable[PairLike]) -> Array:
        """The probability of each label: (pairs, labels)."""
        return self.classifier.probabilities(self._texts(pairs))

    def explain(self, pairs: Iterable[PairLike]) -> list[Explanation]:
        """For each pair, the label, the probabilities, the tokens and their attention."""
        texts, labels = self._texts(pairs), self.classifier.task.labels
        probabilities, attention = self.classifier.attention(texts)
        return Explanations(
            Explanation(labels[row.argmax()], row, tokens[0], weights[0], tokens[1], weights[1])
            for row, tokens, weights in zip(probabilities, texts.token_lists(), texts.split(attention), strict=True)
        )

    def _texts(self, pairs: Iterable[PairLike]) -> Texts:
        texts = Texts.of(as_pairs(pairs))
        self.classifier.check(texts)
        return texts
