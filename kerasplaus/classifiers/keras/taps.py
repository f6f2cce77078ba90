"""Looking inside a user's Keras model while it runs, and leaving no trace in it.

Its layers may be shared and nested in any way, and a subclass has no graph to cut a sub-model from. So the model is
called as it is, and its layers are tapped where they stand.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import keras
import tensorflow as tf

from kerasplaus.layers.attention_parts import Tensor

Tap = Callable[[keras.Layer, Any, Tensor], Tensor]  # (a layer, its input, its output) → what the next layer gets

_TAPPING = threading.RLock()


def call_tapped(model: keras.Layer, inputs: Any, tap: Tap) -> Any:
    """The model's outputs, with each layer's output passed through `tap`.

    The model's owner may be using it on another thread. So none of its variables change, and its `losses` stay.
    """
    # A model that is not built has to make its variables, which it cannot do in a stateless scope. A vectoriser
    # never marks its look-up table as built.
    is_built = all(layer.built or isinstance(layer, keras.layers.StringLookup) for layer in layers_in(model))

    def call(_: Tensor) -> Any:
        with _tapped(tap), keras.StatelessScope() if is_built else nullcontext():
            return model(inputs, training=False)

    # Keras empties the `losses` of the outermost layer of a call. Let that be one of ours.
    return keras.layers.Lambda(call, dtype="float32", name="wrapped")(tf.zeros(()))


def layers_in(model: keras.Layer) -> list[keras.Layer]:
    """The model and each layer inside it, once. A layer that is no model has no public list of its own layers."""
    return model._flatten_layers()


def layers_out_of_sight(model: keras.Layer) -> list[keras.Layer]:
    """The layers inside a `call` that is under `tf.function`. They run in a graph of their own, with no taps."""
    compiled = [layer for layer in layers_in(model) if hasattr(layer.call, "get_concrete_function")]
    return [inner for layer in compiled for inner in layers_in(layer) if inner is not layer]


@contextmanager
def _tapped(tap: Tap) -> Iterator[None]:
    """Tap every layer that this thread calls in the present graph.

    The tap is on Keras's base class, so that the user's objects stay as they are. Other threads pass it by. So does
    a `tf.function` of the user's, which would keep the tap in its graph for good.
    """
    here = _where()
    with _TAPPING:
        untapped = keras.Operation.__call__

        def call_and_tap(operation: keras.Operation, *args: Any, **kwargs: Any) -> Any:
            output = untapped(operation, *args, **kwargs)
            if _where() == here and isinstance(operation, keras.Layer) and isinstance(output, tf.Tensor):
                return tap(operation, args[0] if args else kwargs.get("inputs"), output)
            return output

        keras.Operation.__call__ = call_and_tap
        try:
            yield
        finally:
            keras.Operation.__call__ = untapped


def _where() -> tuple[int, tf.Graph]:
    return threading.get_ident(), tf.compat.v1.get_default_graph()
