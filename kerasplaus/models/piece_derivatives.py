"""What `derivatives.py` gives of word vectors, for a pretrained encoder. A token takes the sum of its pieces."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from kerasplaus.backend import in_float32
from kerasplaus.layers.attention_parts import Tensor
from kerasplaus.layers.pretrained_encoder import token_of_each_piece
from kerasplaus.models.views import encoded, ids_per_field, named_outputs

_CLASSES = tf.TensorSpec((None,), tf.int32)


def build_slopes(model: keras.Model) -> Any:
    """With every piece's vector multiplied by `scale`: the probability, and its slope along each token's own scale."""
    differentiate = _by_vectors(model)

    @tf.function(input_signature=[ids_per_field(model), _CLASSES, tf.TensorSpec(())], autograph=False)
    @in_float32()
    def slopes(ids: list[Tensor], classes: Tensor, scale: Tensor) -> tuple[Tensor, list[Tensor]]:
        value, vectors, gradients = differentiate(ids, classes, scale)
        products = [tf.reduce_sum(x * gradient, axis=-1) for x, gradient in zip(vectors, gradients, strict=True)]
        return value, list(map(_sum_by_token, ids, products))

    return slopes


def build_norms(model: keras.Model) -> Any:
    """The length of the probability's gradient by each piece's vector."""
    differentiate = _by_vectors(model)

    @tf.function(input_signature=[ids_per_field(model), _CLASSES], autograph=False)
    @in_float32()
    def norms(ids: list[Tensor], classes: Tensor) -> list[Tensor]:
        _, _, gradients = differentiate(ids, classes, 1.0)
        return list(map(_sum_by_token, ids, [tf.norm(gradient, axis=-1) for gradient in gradients]))

    return norms


def _by_vectors(model: keras.Model) -> Callable[..., tuple[Tensor, list[Tensor], list[Tensor]]]:
    """The probability of each example's class, each field's vectors, and the gradients by those once scaled."""
    encoder = model.get_layer("encoder")
    rest = keras.Model([*named_outputs(model, "ids"), *encoded(model)], model.outputs[0])

    def differentiate(ids: list[Tensor], classes: Tensor, scale: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        vectors = [encoder.look_up(field) for field in ids]
        scaled = [scale * x for x in vectors]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(scaled)
            value = tf.gather(rest([*ids, *encoder.read(ids, scaled)]), classes, batch_dims=1)
        return value, vectors, list(map(tf.convert_to_tensor, tape.gradient(value, scaled)))

    return differentiate


def _sum_by_token(ids: Tensor, values: Tensor) -> Tensor:
    shape = tf.shape(ids)[:2]
    return tf.reshape(tf.math.unsorted_segment_sum(values, token_of_each_piece(ids), tf.reduce_prod(shape)), shape)
