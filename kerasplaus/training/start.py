"""The vocabulary and the word table that training starts from."""

import logging
from dataclasses import dataclass, field

import keras
import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import tokenize
from kerasplaus.data.vectors import WordVectors
from kerasplaus.data.vocabulary import FIRST_WORD, Vocabulary
from kerasplaus.errors import KerasplausError
from kerasplaus.models.network import build_network, embedding_table, weights_in_order
from kerasplaus.serving.folder import ModelFolder
from kerasplaus.serving.saved_model import restore
from kerasplaus.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    vocabulary: Vocabulary
    table: Array
    weights: list[Array] = field(default_factory=list)  # of a model to continue from
    first_new_row: int | None = None  # where the words begin that such a model lacks

    def build(self, settings: Settings, task: Task) -> tuple[keras.Model, int]:
        """The model, and the first row of its table that may move. New words learn even beside frozen ones."""
        rows, size = self.table.shape
        model = build_network(settings, rows, size, task, unknown_scale=self.vocabulary.unknown_scale)
        table = embedding_table(model)
        for variable, value in zip(weights_in_order(model), self.weights, strict=False):
            if variable is not table:
                variable.assign(value)
        table.assign(self.table)
        if settings.train_vectors or self.first_new_row in (None, len(self.table)):
            return model, 0
        model.get_layer("encoder").embedding.trainable = True
        return model, self.first_new_row or 0


def plan_start(texts: Texts, vectors: WordVectors, settings: Settings, init: ModelFolder | None) -> Start:
    """Every word that has a vector gets a row, so the model knows more words than it was trained on.

    A training word without a vector gets a random one of the usual size, just as an unknown word will.
    """
    covered = texts.per_token(vectors.__contains__)
    log.info(f"Vectors ({vectors.name}) cover {covered.mean():.1%} of the training tokens.")
    if covered.mean() < 0.5:
        log.warning("Most training words have no vector and start at random. Pass --vectors for this language.")

    size = vectors.table.shape[1]
    if init is None:
        old_words, old_table, weights = [], np.zeros((FIRST_WORD, size), np.float32), []
        candidates = [word for word in vectors.words if tokenize(word) == [word]]
    else:
        if init.vector_size != size:
            raise KerasplausError(
                f"{vectors.name} has vectors of size {size}, and the model to continue has {init.vector_size}. "
                "Pass the --vectors that it was trained with."
            )
        model = restore(init)
        old_words, old_table, candidates = init.vocabulary.words, embedding_table(model).numpy(), []
        weights = [variable.numpy() for variable in weights_in_order(model)]

    counts = np.bincount(texts.codes, minlength=len(texts.words))
    common = [word for word, n in zip(texts.words, counts, strict=True) if n >= settings.min_count or word in vectors]
    words = list(dict.fromkeys([*old_words, *candidates, *common]))
    rows = vectors.lookup(words[len(old_words) :])
    missing = ~rows.any(axis=1)
    spread = vectors.table.std() if vectors.table.any() else 0.3
    rows[missing] = np.random.default_rng(settings.seed).normal(0, spread, (missing.sum(), size))
    return Start(
        Vocabulary(words, (init and init.vocabulary.unknown_scale) or float(spread)),
        np.concatenate([old_table, rows]),
        weights,
        len(old_table) if init else None,
    )
