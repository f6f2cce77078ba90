"""Reaching into our network: its named tensors, parts of it as models of their own, and its weights."""

from collections.abc import Sequence

import keras
import tensorflow as tf
from keras import layers

from kerasplaus.arrays import Array
from kerasplaus.layers.attention_parts import Tensor

SUMMARY = "summary"  # the layer that names a pretrained encoder's state for the whole example


def named(what: str, fields: tuple[str, ...], tensors: list[Tensor]) -> list[Tensor]:
    """A shared layer has an output for each field, and one name. These name each, as in `premise_attention`."""
    return [layers.Identity(name=f"{field}_{what}")(tensor) for field, tensor in zip(fields, tensors, strict=True)]


def named_outputs(model: keras.Model, what: str) -> list[Tensor]:
    """Each field's `ids`, `states`, `attention` or `words`, for building a view of the model.

    A view that starts in the middle takes `ids`, and never the model's own inputs: Keras would rewire those, and the
    model could then not be saved.
    """
    return [model.get_layer(f"{field.name}_{what}").output for field in model.inputs]


def encoded(model: keras.Model) -> list[Tensor]:
    """All that the attention block is given: each field's states, and then a pretrained encoder's summary."""
    return [*named_outputs(model, "states"), *(layer.output for layer in model.layers if layer.name == SUMMARY)]


def aligns(model: keras.Model) -> bool:
    """Whether it compares a pair's sentences word by word."""
    return any(layer.name == "alignment" for layer in model.layers)


def attention_submodel(model: keras.Model) -> keras.Model:
    """The same inputs and weights → each field's α: the very maps that the classifier used."""
    return keras.Model(model.inputs, named_outputs(model, "attention"), name="attention")


def deciding_part(model: keras.Model) -> keras.Model:
    """The end of the model: each field's ids, then what is `encoded`, then each field's α → the probabilities."""
    given = [*named_outputs(model, "ids"), *encoded(model), *named_outputs(model, "attention")]
    return keras.Model(given, model.outputs[0])


def weights_in_order(model: keras.Model) -> list[keras.Variable]:
    """The order in which model folders store weights. Renaming a layer would change it, and so the format."""
    return sorted(model.weights, key=lambda weight: weight.path)


def assign_weights(model: keras.Model, values: Sequence[Array]) -> None:
    """`values` are as in `weights_in_order`."""
    for variable, value in zip(weights_in_order(model), values, strict=True):
        variable.assign(value)


def embedding_table(model: keras.Model) -> keras.Variable:
    return model.get_layer("encoder").embedding.embeddings


def ids_per_field(model: keras.Model) -> list[tf.TensorSpec]:
    """Open shapes, so that a function is traced once and not for every sentence length."""
    return [tf.TensorSpec(field.shape, tf.int32) for field in model.inputs]


def maps_per_field(model: keras.Model) -> list[tf.TensorSpec]:
    return [tf.TensorSpec((None, None))] * len(model.inputs)
