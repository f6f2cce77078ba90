"""What the models that `fit` makes have in common: a vocabulary, and the folder that they came from."""

from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import is_punctuation
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.explaining import shown_example
from kerasplaus.maps.explanation import Explanation
from kerasplaus.metrics.kept import kept_tokens
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.stored.folder import ModelFolder, example_hashes
from kerasplaus.settings import Settings

NO_KNOWN_WORD = "every word of it is unknown to the model. Use a model for its language, or adapt one with fit --init"


class Trained(Classifier):
    """It reads our tokens, and so sees neither case nor spacing. A model that is still being trained has no folder."""

    tokens_at_once = 200_000
    max_tokens: int  # of a sentence
    is_spans_only = False  # whether it reads nothing but the words that its attention marks

    def __init__(self, vocabulary: Lexicon, task: Task, *, name: str, folder: ModelFolder | None = None) -> None:
        super().__init__(task.labels, name=name, fields=task.fields)
        self.vocabulary, self.folder = vocabulary, folder
        if folder is not None:
            self.threshold = folder.threshold
            self.threshold_is_chosen = folder.threshold_is_chosen

    @property
    def path(self) -> Path | None:
        """The model's folder."""
        return self.folder.path if self.folder else None

    @property
    def settings(self) -> Settings | None:
        """How it was built and trained."""
        return self.folder.settings if self.folder else None

    def keys(self, texts: Texts) -> Array:
        return texts.hashes() @ np.arange(1, 2 * len(texts.fields), 2, dtype=np.uint64)

    def marked(self, texts: Texts, weights: Array, method: str) -> Array:
        if self.is_spans_only and method == "attention":
            return kept_tokens(weights, texts.sentences, self.threshold)
        return super().marked(texts, weights, method)

    def unknown(self, texts: Texts) -> Array:
        """A flag for each token that is new to the model."""
        return ~texts.per_token(self.vocabulary.__contains__)

    def knows_no_word(self, texts: Texts) -> Array:
        """A flag for each example whose words, punctuation aside, are all new to the model."""
        is_word, unknown = ~texts.per_token(is_punctuation), self.unknown(texts)
        return texts.examples.max(is_word) & ~texts.examples.max(is_word & ~unknown)

    def seen_in_training(self, texts: Texts) -> int | None:
        """How many of the examples the model was trained on, if that is known."""
        if self.folder is None:
            return None
        return int(np.isin(example_hashes(texts), self.folder.training_hashes).sum())

    def cautions(self, texts: Texts) -> list[str]:
        unknown = self.unknown(texts)[~texts.per_token(is_punctuation)]
        if 2 * unknown.sum() <= len(unknown):
            return []
        return [
            f"{unknown.mean():.0%} of the words are unknown to the model, so its answers mean little. "
            "Adapt it with `kerasplaus fit --init`."
        ]

    def _explain(self, texts: Texts, **options: Any) -> list[Explanation]:
        for example in np.flatnonzero(self.knows_no_word(texts))[:1]:
            raise KerasplausError(f"Cannot explain {shown_example(texts, example)}: {NO_KNOWN_WORD}.")
        known = {"unknown": self.unknown(texts), "spans_only": self.is_spans_only, "is_steady": True}
        return super()._explain(texts, **known, **options)


def is_spans_only(model: object) -> bool:
    return isinstance(model, Trained) and model.is_spans_only
