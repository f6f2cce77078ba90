"""Which output of a user's Keras model is its answer, and how that becomes probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.classifiers.keras.passes import Seen
from kerasplaus.errors import KerasplausError, listed
from kerasplaus.layers.attention_parts import Tensor


@dataclass(frozen=True)
class Head:
    """One of a model's outputs, by its place in the written order, and the activation that it still needs."""

    place: int
    label_count: int
    activation: str = "linear"

    def probabilities(self, seen: Seen) -> Tensor:
        """(batch, labels). One number for two labels is the probability of the second."""
        values = tf.cast(seen.outputs[self.place].values, tf.float32)
        values = keras.activations.get(self.activation)(values)
        if self.label_count == 2 and _is_one_number(values):
            values = tf.reshape(values, (-1, 1))
            return tf.concat([1 - values, values], axis=1)
        return values


def find_head(model: keras.Layer, name: str, seen: Seen, label_count: int) -> Head:
    """The first output that has a number for each label. Those of a dictionary have no first, so only one may."""
    keys = [output.key.numpy().decode() for output in seen.outputs]
    fitting = [
        place
        for place, output in enumerate(seen.outputs)
        if _fits(output.values, label_count) and not _is_among(output.values, seen.maps)
    ]
    if not fitting:
        return Head(0, label_count)  # which the check of its shape refuses
    place = fitting[0]
    if len(fitting) > 1 and keys[place]:
        raise KerasplausError(
            f"{name} has several outputs that fit {label_count} labels: {listed([keys[each] for each in fitting])}. "
            "Wrap a model of the one that you mean, such as keras.Model(model.input, model.output[KEY])."
        )

    output, loss = seen.outputs[place], _loss_of(model, keys, place)
    activation = "sigmoid" if _is_one_number(output.values) or "Binary" in type(loss).__name__ else "softmax"
    if isinstance(loss, keras.Loss) and loss.get_config().get("from_logits") and not output.is_activated:
        return Head(place, label_count, activation)
    if _is_among(output.values, seen.linear):
        raise KerasplausError(
            f"{name} ends in a Dense layer with no activation, so it gives no probabilities. If it gives logits, add "
            f"a {activation}, or compile it with a loss that has from_logits=True."
        )
    return Head(place, label_count)


def _loss_of(model: keras.Layer, keys: list[str], place: int) -> Any:
    """`compile` takes one loss for all outputs, a list, or a dictionary by their keys or their layers' names."""
    loss = getattr(model, "loss", None)
    if isinstance(loss, Mapping):
        layer_names = getattr(model, "output_names", None) or keys
        return loss.get(keys[place] or layer_names[place])
    if isinstance(loss, list | tuple) and len(loss) == len(keys):
        return loss[sorted(keys).index(keys[place]) if keys[place] else place]
    return loss


def _fits(values: Any, label_count: int) -> bool:
    if not isinstance(values, tf.Tensor) or not values.dtype.is_floating:
        return False
    return values.shape[1:] == (label_count,) or (label_count == 2 and _is_one_number(values))


def _is_one_number(values: Tensor) -> bool:
    return values.shape[1:].as_list() in ([], [1])


def _is_among(values: Tensor, others: Sequence[Tensor]) -> bool:
    return any(np.array_equal(np.ravel(values), np.ravel(other)) for other in others)
