"""Running the model over any number of pairs."""

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.layers.packed_lstm import inference_only
from kerasplaus.models.batching import pad_pairs, plan_batches, unpad_pairs
from kerasplaus.models.nli import named_outputs

BATCH_SIZE = 256

# Open shapes, so that a function is traced once and not for every sentence length.
IDS = [tf.TensorSpec((None, None), tf.int32)] * 2
PER_TOKEN = [tf.TensorSpec((None, None), tf.float32)] * 2


def with_attention(model: keras.Model) -> keras.Model:
    """One pass → (probabilities, [premise α, hypothesis α])."""
    return keras.Model(model.inputs, (model.outputs[0], named_outputs(model, "attention")))


class Runner:
    """A model with its vocabulary and one traced graph."""

    def __init__(self, model: keras.Model, vocabulary: Vocabulary) -> None:
        self.model, self.vocabulary = model, vocabulary
        both = with_attention(model)
        self.step = tf.function(inference_only()(lambda ids: both(ids)), input_signature=[IDS], autograph=False)

    def run(self, tokens: TokenizedPairs) -> tuple[Array, Array]:
        """The probabilities (pairs, 3) and the flat attention map."""
        ids = self.vocabulary.encode(tokens)
        probabilities = np.empty((len(tokens), len(LABELS)), np.float32)
        attention = np.empty(len(ids), np.float32)
        for batch in plan_batches(tokens, BATCH_SIZE):
            probabilities[batch], weights = self.step(pad_pairs(tokens, ids, batch))
            unpad_pairs(tokens, weights, batch, out=attention)
        return probabilities, attention

    def probabilities(self, tokens: TokenizedPairs) -> Array:
        return self.run(tokens)[0]
