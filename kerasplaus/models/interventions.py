"""What the model would predict with another map in place of its attention (Jain and Wallace, 2019)."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.models.batching import pad_pairs, plan_batches
from kerasplaus.models.inference import BATCH_SIZE, IDS, PER_TOKEN, Runner
from kerasplaus.models.nli import named_outputs


def probabilities_with_attention(runner: Runner, tokens: TokenizedPairs) -> Callable[[Array], Array]:
    """A function from a flat map to the probabilities (pairs, 3) that the model gives when it attends by that map.

    The map is used as it is, so each sentence's weights should sum to 1. The states stay what they were.
    """
    model = runner.model
    cut = keras.Model([*model.inputs, *named_outputs(model, "attention")], model.outputs[0])
    step = tf.function(lambda ids, weights: cut([*ids, *weights]), input_signature=[IDS, PER_TOKEN], autograph=False)
    ids, batches = runner.vocabulary.encode(tokens), plan_batches(tokens, BATCH_SIZE)

    def probabilities(attention: Array) -> Array:
        attention = np.asarray(attention, np.float32)
        if attention.shape != ids.shape:
            raise ValueError(f"The map must be flat, with one weight a token: {ids.shape}, not {attention.shape}.")
        result = np.empty((len(tokens), len(LABELS)), np.float32)
        for batch in tqdm(batches, desc="replaced attention", unit="batch", leave=False, disable=None):
            result[batch] = step(pad_pairs(tokens, ids, batch), pad_pairs(tokens, attention, batch))
        return result

    return probabilities
