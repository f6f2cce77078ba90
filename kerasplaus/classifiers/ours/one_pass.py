"""Our network as a classifier."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array, hash_of_weights
from kerasplaus.classifiers.ours.trained import Trained
from kerasplaus.data.examples import ExampleLike
from kerasplaus.data.task import NLI, Task, max_tokens
from kerasplaus.data.texts import Texts
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.models import derivatives
from kerasplaus.models.batching import plan_batches, small_batches, tight_batches
from kerasplaus.models.ids import require_short_enough, token_ids
from kerasplaus.models.inference import BATCH_SIZE, run_batches, traced
from kerasplaus.models.stored.folder import ModelFolder
from kerasplaus.models.views import attention_submodel, deciding_part, named_outputs, weights_in_order

TIGHT_BATCH_TOKENS = 2000  # few enough for a batch's states to stay in the processor's cache


class Network(Trained):
    """The BiLSTM with attention. Each of its graphs is traced once, on first use.

    To `Classifier` it adds `encode`, `keras_model`, `attention_model`, `settings` and `path`.
    """

    def __init__(
        self,
        keras_model: keras.Model,
        vocabulary: Vocabulary,
        task: Task = NLI,
        *,
        name: str | None = None,
        folder: ModelFolder | None = None,
    ) -> None:
        super().__init__(vocabulary, task, name=name or keras_model.name, folder=folder)
        self.keras_model = keras_model
        self._aligns = keras_model.get_layer("encoder").return_vectors
        self.max_tokens = max_tokens(task.fields, align=self._aligns)

    def __getstate__(self) -> dict[str, Any]:
        """For pickle: all but what is made on first use, since a traced graph cannot be stored."""
        made = {name for name, member in vars(Network).items() if isinstance(member, cached_property)}
        return {name: value for name, value in vars(self).items() if name not in made}

    @cached_property
    def attention_model(self) -> keras.Model:
        """The inputs of `keras_model` → each field's α, such as [premise α, hypothesis α], on the same weights."""
        return attention_submodel(self.keras_model)

    def encode(self, pairs: Iterable[ExampleLike]) -> list[Array]:
        """Each field's ids, padded with 0: the input of `keras_model` and `attention_model`."""
        texts = self._read(pairs)
        return texts.pad(token_ids(texts, self.vocabulary), np.arange(len(texts)))

    def record(self) -> dict[str, Any]:
        digest = hash_of_weights(weight.numpy() for weight in weights_in_order(self.keras_model))
        return super().record() | {"model_sha256": digest}

    def compute_probabilities(self, texts: Texts) -> Array:
        return self._run(texts, self._quickest_batches(texts))[0]

    def compute_attention(self, texts: Texts, merge: str = "max") -> tuple[Array, Array]:
        return self._run(texts, plan_batches(texts, BATCH_SIZE))

    def compute_gradients(self, texts: Texts, classes: Array, scales: Array, shares: Array) -> tuple[Array, Array]:
        ids = token_ids(texts, self.vocabulary)
        slopes, values = np.zeros(len(ids)), np.zeros(len(texts))
        for batch in small_batches(texts):
            padded = texts.pad(ids, batch)
            totals = [np.zeros(field.shape) for field in padded]
            for scale, share in zip(scales, shares, strict=True):
                value, fields = self._slopes(padded, classes[batch], np.float32(scale))
                values[batch] += share * value.numpy()
                totals = [total + share * field.numpy() for total, field in zip(totals, fields, strict=True)]
            texts.unpad(totals, batch, out=slopes)
        return slopes, values

    def compute_gradient_norms(self, texts: Texts, classes: Array) -> Array:
        ids = token_ids(texts, self.vocabulary)
        norms = np.zeros(len(ids))
        for batch in small_batches(texts):
            texts.unpad(self._norms(texts.pad(ids, batch), classes[batch]), batch, out=norms)
        return norms

    def compute_attention_gradients(self, texts: Texts, classes: Array) -> Array:
        ids = token_ids(texts, self.vocabulary)
        products = np.zeros(len(ids))
        for batch in plan_batches(texts, BATCH_SIZE):
            padded = [tf.constant(field) for field in texts.pad(ids, batch)]
            _, attention, states = self.step(padded)
            texts.unpad(self._attention_slopes(padded, states, attention, classes[batch]), batch, out=products)
        return products

    def attending_by(self, texts: Texts, maps: Sequence[Array]) -> Array:
        """(maps, examples, labels): the probabilities when the model attends by each of these maps in turn.

        The states stay what they were (Jain and Wallace, 2019), so they are computed once for all the maps.
        """
        ids, step, decide = token_ids(texts, self.vocabulary), self.step, self._decide
        probabilities = np.empty((len(maps), len(texts), len(self.labels)), np.float32)

        def run(batch: Array) -> None:
            padded = [tf.constant(field) for field in texts.pad(ids, batch)]
            _, _, states = step(padded)
            for row, weights in zip(probabilities, maps, strict=True):
                attention = [tf.cast(field, tf.float32) for field in texts.pad(weights, batch)]
                row[batch] = decide([*padded, *states, *attention])

        with self._turn:
            run_batches(run, self._quickest_batches(texts))
        return probabilities[:, :, self._columns]

    def _quickest_batches(self, texts: Texts) -> list[Array]:
        """Only the alignment cannot skip padding, so only there does padding cost more than sharing saves."""
        if self._aligns:
            return tight_batches(texts, TIGHT_BATCH_TOKENS)
        return plan_batches(texts, BATCH_SIZE)

    def _run(self, texts: Texts, batches: list[Array]) -> tuple[Array, Array]:
        require_short_enough(texts, align=self._aligns)
        ids, step = token_ids(texts, self.vocabulary), self.step
        probabilities = np.empty((len(texts), len(self.labels)), np.float32)
        attention = np.empty(len(ids), np.float32)

        def run(batch: Array) -> None:
            probabilities[batch], weights, _ = step([tf.constant(field) for field in texts.pad(ids, batch)])
            texts.unpad(weights, batch, out=attention)

        run_batches(run, batches)
        return probabilities, attention

    @cached_property
    def step(self) -> Any:
        """From each field's ids to the probabilities, each field's attention, and each field's states."""
        model = self.keras_model
        outputs = model.outputs[0], named_outputs(model, "attention"), named_outputs(model, "states")
        return traced(keras.Model(model.inputs, outputs))

    @cached_property
    def _decide(self) -> Any:
        return traced(deciding_part(self.keras_model))

    @cached_property
    def _slopes(self) -> Any:
        return derivatives.build_slopes(self.keras_model)

    @cached_property
    def _norms(self) -> Any:
        return derivatives.build_norms(self.keras_model)

    @cached_property
    def _attention_slopes(self) -> Any:
        return derivatives.build_attention_slopes(self.keras_model)
