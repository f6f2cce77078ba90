"""The vocabulary, the word table and any other weights that the training of a network starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import keras
import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.backbone import Backbone
from kerasplaus.data.task import Task
from kerasplaus.data.texts import Texts
from kerasplaus.data.vectors import WordVectors
from kerasplaus.data.vocabulary import FIRST_WORD
from kerasplaus.errors import KerasplausError
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.pretrained import build_on_backbone
from kerasplaus.models.siamese import build_network
from kerasplaus.models.stored.folder import ModelFolder
from kerasplaus.models.stored.saved_model import restore_networks
from kerasplaus.models.views import attention_submodel, embedding_table, weights_in_order
from kerasplaus.settings import Settings
from kerasplaus.training.backbone_files import BackboneFiles
from kerasplaus.training.checkpoints import Begun
from kerasplaus.training.new_words import choose_vocabulary, spread_of


@dataclass(frozen=True)
class StartingPoint:
    vocabulary: Lexicon
    table: Array
    weights: Sequence[Array] = ()  # of a network to continue from
    first_new_row: int | None = None  # where the words begin that such a network lacks
    is_selector: bool = False  # it ends at its attention, and gives no label
    backbone: Backbone | None = None  # of a pretrained encoder
    pretrained: Sequence[Sequence[Array]] = ()  # the weights of each of that encoder's parts, if it starts afresh

    @property
    def arrays(self) -> list[Array]:
        return [self.table, *self.weights, *(array for part in self.pretrained for array in part)]

    def build(self, settings: Settings, task: Task) -> tuple[keras.Model, int]:
        """The network, and the first row of its table that may move. New words learn even beside frozen ones."""
        if self.backbone:
            model = build_on_backbone(settings, self.backbone, task)
            for part, values in zip(model.get_layer("encoder").parts, self.pretrained, strict=False):
                part.set_weights(values)
        else:
            rows, size = self.table.shape
            model = build_network(settings, rows, size, task, unknown_scale=self.vocabulary.unknown_scale)
        if self.is_selector:
            model = attention_submodel(model)
        table = embedding_table(model)
        for variable, value in zip(weights_in_order(model), self.weights, strict=False):
            if variable is not table:
                variable.assign(value)
        table.assign(self.table)
        if settings.train_vectors or self.first_new_row in (None, len(self.table)):
            return model, 0
        model.get_layer("encoder").embedding.trainable = True
        return model, self.first_new_row or 0


def plan_starting_points(
    texts: Texts, vectors: WordVectors, settings: Settings, parent: ModelFolder | None, begun: Begun | None = None
) -> list[StartingPoint]:
    """Where the one network starts, or where the selector and then the reader do.

    A parent of one pass has learnt from labels, even in its word table. So it starts only the reader.
    """
    vocabulary = choose_vocabulary(texts, vectors, settings.min_count, parent, begun)
    fresh = StartingPoint(vocabulary, _rows(vocabulary.words, vectors, settings.seed, after=_blank_rows(vectors)))
    points = [replace(fresh, is_selector=True), fresh] if settings.spans_only else [fresh]
    if parent is None:
        return points

    known = len(parent.vocabulary)
    if not parent.has_weights:  # the checkpoint that is being resumed has them
        return [replace(fresh, first_new_row=known)]
    networks = restore_networks(parent)
    for place, network in enumerate(networks, len(points) - len(networks)):
        new_words = vocabulary.words[known - FIRST_WORD :]
        table = _rows(new_words, vectors, settings.seed, after=embedding_table(network).numpy())
        weights = [variable.numpy() for variable in weights_in_order(network)]
        points[place] = replace(points[place], table=table, weights=weights, first_new_row=known)
    return points


def plan_pretrained_starts(
    files: BackboneFiles | None, settings: Settings, task: Task, parent: ModelFolder | None
) -> list[StartingPoint]:
    """The same, on a pretrained encoder. Its `files` start each network that the parent, if any, does not have."""
    points = []
    if files:
        read = files.read(task.fields)
        if parent and (read.backbone, files.pieces) != (parent.backbone, parent.vocabulary):
            raise KerasplausError(f"{settings.encoder} has changed since {parent.path} was trained. Leave out --init.")
        points = [StartingPoint(files.pieces, read.table, backbone=read.backbone, pretrained=read.weights)]
    if parent:
        for network in restore_networks(parent):
            table = embedding_table(network).numpy()
            weights = [variable.numpy() for variable in weights_in_order(network)]
            points.append(StartingPoint(parent.vocabulary, table, weights, backbone=parent.backbone))
    return [replace(points[0], is_selector=True), points[-1]] if settings.spans_only else points


def _rows(words: Sequence[str], vectors: WordVectors, seed: int, *, after: Array) -> Array:
    """The table `after`, and then these words' vectors. A word without one gets a random one of the usual size."""
    rows = vectors.lookup(words)
    missing = ~rows.any(axis=1)
    rows[missing] = np.random.default_rng(seed).normal(0, spread_of(vectors), (missing.sum(), rows.shape[1]))
    return np.concatenate([after, rows])


def _blank_rows(vectors: WordVectors) -> Array:
    """For padding and for the unknown word."""
    return np.zeros((FIRST_WORD, vectors.table.shape[1]), np.float32)
