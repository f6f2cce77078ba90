"""The first pass of a spans-only model: which words the reader gets."""

from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.models.ids import require_short_enough
from kerasplaus.models.inference import BATCH_SIZE, run_batches, traced
from kerasplaus.models.network_inputs import Lexicon, inputs_of
from kerasplaus.models.views import aligns


class Selector:
    """A network that ends at its attention, with its vocabulary."""

    def __init__(self, keras_model: keras.Model, vocabulary: Lexicon) -> None:
        self.keras_model, self.vocabulary = keras_model, vocabulary

    def attention(self, texts: Texts) -> Array:
        """The flat map."""
        require_short_enough(texts, align=aligns(self.keras_model))
        inputs, step = inputs_of(texts, self.vocabulary), self._step
        attention = np.empty(texts.sentences.size, np.float32)

        def run(batch: Array) -> None:
            weights = step([tf.constant(field) for field in inputs.pad(batch)])
            texts.unpad(tf.nest.flatten(weights), batch, out=attention)

        run_batches(run, inputs.batches(BATCH_SIZE))
        return attention

    @cached_property
    def _step(self) -> Any:
        return traced(self.keras_model)
