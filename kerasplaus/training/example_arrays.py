"""Training examples as arrays, and the batches that are cut from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Highlights, Texts
from kerasplaus.data.vectors import WordVectors
from kerasplaus.maps.heuristic import Similarity
from kerasplaus.models.network_inputs import Lexicon, PieceIds, WordIds, inputs_of
from kerasplaus.settings import Settings
from kerasplaus.training.splits import Split


class Batch(NamedTuple):
    """`labels` is the target, (batch, labels). The lists have a padded array for each field."""

    labels: Any
    ids: list[Any]
    highlights: list[Any]
    heuristic: list[Any]


@dataclass(frozen=True)
class Examples:
    """The first two arrays have a row for each example, and the others a number for each token."""

    task: Task
    texts: Texts
    vocabulary: Lexicon
    labels: Array  # the gold label, or else the teacher's likeliest, or -1 where a selector must not know it
    soft: Array | None  # (examples, labels): the targets, where a teacher has a say in them
    is_annotated: Array  # whether anyone saw the token's sentence
    first_annotator: Array  # whether they marked the token
    highlights: Array  # the share of annotators who marked it, or else the teacher's map, or else 0
    heuristic: Array

    @classmethod
    def of(
        cls, split: Split, vocabulary: Lexicon, settings: Settings, vectors: WordVectors | None = None
    ) -> "Examples":
        """Without `vectors` the heuristic is left at zero."""
        task, texts = split.task, split.texts
        labels, marks = task.numbers(example.label for example in split.examples), Highlights.of(split.examples, texts)
        highlights, soft = marks.share(texts).astype(np.float32), None
        if any(split.answers):
            soft = _one_hot(labels, task)
            for i, (answer, target) in enumerate(zip(split.answers, texts.examples.split(highlights), strict=True)):
                if answer:
                    share = settings.teacher_weight if labels[i] >= 0 else 1.0
                    soft[i] = (1 - share) * soft[i] + share * answer.probabilities
                    if answer.weights is not None and not marks.annotators[i]:
                        target[:] = answer.weights
            labels = np.where(labels >= 0, labels, soft.argmax(axis=1))

        heuristic = np.zeros(texts.sentences.size, np.float32)
        if vectors is not None:
            heuristic[:] = Similarity.of(texts, vectors).heuristic
        examples = cls(task, texts, vocabulary, labels, soft, marks.annotated, marks.marks[0], highlights, heuristic)
        if not settings.spans_only:  # no similar word explains a neutral pair; but a selector must not be told that
            heuristic[~texts.examples.spread(examples.is_explained)] = 0
        return examples

    @property
    def is_explained(self) -> Array:
        """Whether each example has one of the labels that words of every field explain."""
        return np.isin(self.labels, self.task.numbers(self.task.explained_labels))

    @cached_property
    def inputs(self) -> WordIds | PieceIds:
        return inputs_of(self.texts, self.vocabulary)

    def batch(self, numbers: Array) -> Batch:
        targets = _one_hot(self.labels[numbers], self.task) if self.soft is None else self.soft[numbers]
        maps = (self.texts.pad(values, numbers) for values in (self.highlights, self.heuristic))
        return Batch(targets, self.inputs.pad(numbers), *maps)

    def without_labels(self) -> "Examples":
        """All that a selector may know."""
        return replace(self, labels=np.full(len(self.labels), -1), soft=None)

    def take(self, numbers: Array) -> "Examples":
        return replace(
            self._with_tokens(self.texts.take(numbers), self.texts.examples.tokens_of(numbers)),
            labels=self.labels[numbers],
            soft=None if self.soft is None else self.soft[numbers],
        )

    def keep(self, kept: Array) -> "Examples":
        """All that a reader may know: the tokens where `kept` is true, of which each sentence has one at least."""
        return replace(self._with_tokens(self.texts.keep(kept), kept), is_annotated=np.zeros(kept.sum(), bool))

    def _with_tokens(self, texts: Texts, tokens: Array) -> "Examples":
        arrays = {
            name: getattr(self, name)[tokens] for name in ("is_annotated", "first_annotator", "highlights", "heuristic")
        }
        return replace(self, texts=texts, **arrays)


def _one_hot(labels: Array, task: Task) -> Array:
    return (labels[:, None] == np.arange(len(task.labels))).astype(np.float32)
