"""The network's gradient with respect to a gate on each token's word vector."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.backend import in_float32
from kerasplaus.data.texts import Texts
from kerasplaus.data.vocabulary import PADDING
from kerasplaus.layers.attention_parts import Tensor, unit_length
from kerasplaus.layers.rereader import read_vectors
from kerasplaus.models.batching import plan_batches, row_cost
from kerasplaus.models.network import named_outputs, per_field

_BATCH_SIZE = 128
_ROOM = 4096  # tokens a field: the way back needs every gate of every LSTM step, so less fits than in inference


def small_batches(texts: Texts) -> Iterator[Array]:
    longest = texts.lengths.max(axis=1)
    for batch in plan_batches(texts, _BATCH_SIZE):
        rows = max(_ROOM // row_cost(longest[batch].max(), texts.fields), 1)
        yield from np.array_split(batch, -(-len(batch) // rows))


def build_slope(model: keras.Model) -> Any:
    """(ids, classes, gate) → F (batch,) and each field's ∂F/∂g.

    The model's own encoder shares work between equal words, which would merge their gradients. So its BiLSTM is run
    here on one vector a token, and the rest of the model is cut off just after it.
    """
    encoder = model.get_layer("encoder")
    aligns = encoder.return_vectors
    # With `return_vectors` the encoder's outputs alternate: states, vectors, states, vectors.
    cut = [*encoder.output[::2], *named_outputs(model, "words")] if aligns else tf.nest.flatten(encoder.output)
    rest = keras.Model([*named_outputs(model, "ids"), *cut], model.outputs[0])

    @tf.function(
        input_signature=[per_field(model), tf.TensorSpec((None,), tf.int32), tf.TensorSpec(())], autograph=False
    )
    @in_float32()
    def slope(ids: list[Tensor], classes: Tensor, gate: Tensor) -> tuple[Tensor, list[Tensor]]:
        vectors = [encoder.look_up(side) for side in ids]
        gates = [tf.fill(tf.shape(side), gate) for side in ids]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(gates)
            gated = [(g[:, :, None] * x, side != PADDING) for g, x, side in zip(gates, vectors, ids, strict=True)]
            inputs = [*ids, *read_vectors(encoder.bilstm, gated, packed=encoder.packed)]
            if aligns:  # gated after scaling to length 1, or the path would jump as it leaves zero
                inputs += [g[:, :, None] * unit_length(x) for g, x in zip(gates, vectors, strict=True)]
            value = tf.gather(rest(inputs), classes, batch_dims=1)
        return value, tape.gradient(value, gates)

    return slope
