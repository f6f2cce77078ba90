"""A loaded model."""

import logging
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import keras
import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS, PairLike, as_pairs
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.data.tokens import is_punctuation
from kerasplaus.data.vocabulary import UNKNOWN
from kerasplaus.models.inference import Runner
from kerasplaus.models.nli import attention_submodel
from kerasplaus.serving.explanation import Explanation, Explanations
from kerasplaus.serving.folder import ModelFolder, pair_hashes, read_folder
from kerasplaus.serving.saved_model import restore

log = logging.getLogger(__name__)


def load(model: str | Path = "plausible") -> "Predictor":
    """Load a model folder, or a shipped model by name: `paper` or `plausible`."""
    return Predictor(read_folder(model))


class Predictor:
    """What `load` and `fit` return.

    Its public parts are `predict`, `explain`, `encode`, `keras_model`, `attention_model`, `settings` and `path`.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self.folder, self.path, self.settings = folder, folder.path, folder.settings
        self.name = folder.path.resolve().name
        self.keras_model = restore(folder)
        self.runner = Runner(self.keras_model, folder.vocabulary)
        self._warned = False

    @cached_property
    def attention_model(self) -> keras.Model:
        """The inputs of `keras_model` → [premise α, hypothesis α], on the same weights."""
        return attention_submodel(self.keras_model)

    def predict(self, pairs: Iterable[PairLike]) -> Array:
        """The probabilities of entailment, neutral and contradiction: (pairs, 3)."""
        return self.run(self._tokenize(pairs))[0]

    def explain(self, pairs: Iterable[PairLike]) -> list[Explanation]:
        """For each pair, the label, the probabilities, the tokens and their attention."""
        tokens = self._tokenize(pairs)
        probabilities, attention = self.run(tokens)
        words, weights = tokens.token_lists(), tokens.sentences.split(attention)
        return Explanations(
            Explanation(LABELS[row.argmax()], row, words[2 * i], weights[2 * i], words[2 * i + 1], weights[2 * i + 1])
            for i, row in enumerate(probabilities)
        )

    def encode(self, pairs: Iterable[PairLike]) -> list[Array]:
        """[premise ids, hypothesis ids], padded with 0: the input of `keras_model` and `attention_model`."""
        tokens = self._tokenize(pairs)
        ids = self.folder.vocabulary.encode(tokens)
        return [tokens.sentences.pad(ids, 2 * np.arange(len(tokens)) + side) for side in (0, 1)]

    def run(self, tokens: TokenizedPairs) -> tuple[Array, Array]:
        return self.runner.run(tokens)

    def seen_in_training(self, tokens: TokenizedPairs) -> Array:
        return np.isin(pair_hashes(tokens), self.folder.training_hashes)

    def warn_if_unknown(self, tokens: TokenizedPairs) -> None:
        """Say so, once, when most words are new to the model."""
        unknown = (self.folder.vocabulary.encode(tokens) == UNKNOWN)[~tokens.per_token(is_punctuation)]
        if not self._warned and 2 * unknown.sum() > len(unknown):
            self._warned = True
            log.warning(
                f"{unknown.mean():.0%} of the words are unknown to the model, so its answers mean little. "
                "Adapt it with `kerasplaus fit --init`."
            )

    def _tokenize(self, pairs: Iterable[PairLike]) -> TokenizedPairs:
        tokens = TokenizedPairs.of(as_pairs(pairs))
        self.warn_if_unknown(tokens)
        return tokens
