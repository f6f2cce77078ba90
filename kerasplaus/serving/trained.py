"""A model folder, loaded."""

import hashlib
from collections.abc import Iterable
from functools import cached_property

import keras
import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import ExampleLike
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import is_punctuation
from kerasplaus.models.ids import token_ids
from kerasplaus.models.inference import Runner
from kerasplaus.models.network import attention_submodel, weights_in_order
from kerasplaus.serving.folder import ModelFolder, example_hashes
from kerasplaus.serving.predictor import Predictor
from kerasplaus.serving.saved_model import restore


class TrainedModel(Predictor):
    """What `load` and `fit` return. It adds `encode`, `keras_model`, `attention_model`, `settings` and `path`."""

    def __init__(self, folder: ModelFolder) -> None:
        self.folder, self.path, self.settings = folder, folder.path, folder.settings
        self.keras_model = restore(folder)
        super().__init__(_FolderRunner(self.keras_model, folder))

    @cached_property
    def attention_model(self) -> keras.Model:
        """The inputs of `keras_model` → each field's α, such as [premise α, hypothesis α], on the same weights."""
        return attention_submodel(self.keras_model)

    def encode(self, pairs: Iterable[ExampleLike]) -> list[Array]:
        """Each field's ids, padded with 0: the input of `keras_model` and `attention_model`."""
        texts = self._texts(pairs)
        return texts.pad(token_ids(texts, self.folder.vocabulary), np.arange(len(texts)))


class _FolderRunner(Runner):
    """It knows what it was trained on."""

    def __init__(self, model: keras.Model, folder: ModelFolder) -> None:
        super().__init__(model, folder.vocabulary, folder.task)
        self.name, self._hashes, self._warned = folder.path.resolve().name, folder.training_hashes, False
        digest = hashlib.sha256()
        for weight in weights_in_order(model):
            digest.update(weight.numpy().tobytes())
        self.threshold, self.weights_sha256 = folder.threshold, digest.hexdigest()

    def seen_in_training(self, texts: Texts) -> int:
        return int(np.isin(example_hashes(texts), self._hashes).sum())

    def cautions(self, texts: Texts) -> list[str]:
        unknown = self.unknown(texts)[~texts.per_token(is_punctuation)]
        if self._warned or 2 * unknown.sum() <= len(unknown):
            return []
        self._warned = True
        return [
            f"{unknown.mean():.0%} of the words are unknown to the model, so its answers mean little. "
            "Adapt it with `kerasplaus fit --init`."
        ]
