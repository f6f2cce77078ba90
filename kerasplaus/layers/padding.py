"""Getting the padding mask past a recurrent layer.

`Embedding(mask_zero=True)` attaches a mask to its output, and each layer whose `supports_masking` is true attaches it
to its own. Up to Keras 3.15 the recurrent layers do. In Keras 3.16 they still skip the padding, but they have the flag
off, so the mask ends with them.

Turning it on for every recurrent layer would change the answers of other people's models. So it is turned on only in
a model that holds our layer. Keras has no public way to see what comes before a layer or what is around it, and the
private ways that we need are all in this file.
"""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import keras
from keras.src.backend.common.global_state import get_global_attribute
from keras.src.backend.common.tensor_attributes import get_tensor_attr, set_tensor_attr

from kerasplaus.layers.attention_parts import Tensor

_DROP_THE_MASK = (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)
_KERAS_MASK, _DROPPED_MASK = "_keras_mask", "_kerasplaus_dropped_mask"  # attributes of a tensor


def mask_of(states: Tensor) -> Tensor | None:
    """The mask that `states` carry, or else the one that the layer which made them has dropped."""
    mask = get_tensor_attr(states, _KERAS_MASK)
    if mask is None:
        return get_tensor_attr(states, _DROPPED_MASK)
    return mask


def is_masked_on_the_way_to(states: keras.KerasTensor) -> bool:
    """Whether these symbolic states have a mask, or were computed from something that had one."""
    earlier = [tensor for node in _nodes_before(states) for tensor in node.input_tensors]
    return any(mask_of(tensor) is not None for tensor in [states, *earlier])


def hand_masks_on_to(states: keras.KerasTensor) -> None:
    """Make the recurrent layers that lead to these symbolic states hand their masks on, whenever the model is run."""
    for layer in _layers_before(states):
        if isinstance(layer, _DROP_THE_MASK):
            layer.supports_masking = True


def hand_masks_on_in_models_with(reader: type[keras.Layer]) -> None:
    """From now on, a recurrent layer hands its mask on if it is called inside a model that holds a `reader`.

    A subclassed model has no graph to follow back, and when `reader` is called the mask is gone already. So it is the
    recurrent layer that has to look around. Anywhere else it computes and hands on what it did before. It only notes
    the mask on its output, under a name that Keras ignores, for layers that are called one by one with no model.
    """

    def call_and_keep_mask(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if not layer.supports_masking:
            layer.supports_masking = any(isinstance(each, reader) for each in _layers_within(_running_layers()))
        outputs = keras.Layer.__call__(layer, *args, **kwargs)
        if not layer.supports_masking and args:
            mask = kwargs.get("mask")
            if mask is None:
                mask = mask_of(args[0])
            set_tensor_attr(keras.tree.flatten(outputs)[0], _DROPPED_MASK, mask)
        return outputs

    for kind in _DROP_THE_MASK:
        kind.__call__ = call_and_keep_mask


def warn_if_unreliable(states: Tensor, name: str) -> None:
    """Warn if the model masks its padding, and the mask is lost or reversed on the way to the layer `name`."""
    mask, is_symbolic = mask_of(states), isinstance(states, keras.KerasTensor)
    layers = _layers_before(states) if is_symbolic else _layers_within(_running_layers())
    advice = "Call it with mask=keras.ops.not_equal(ids, 0)"
    # Symbolic states may lack a mask that they will have in a run: `hand_masks_on_to` comes too late for them.
    if mask is None and not is_symbolic and any(map(_makes_a_mask, layers)):
        warnings.warn(
            f"This model masks its padding, but no mask reached {name}, so the padding will get attention. A step "
            f"before it drops the mask, as Conv1D and arithmetic on tensors do. {advice}.",
            stacklevel=1,
        )
    if mask is not None and _has_reversed_states(layers):
        warnings.warn(
            f"A layer with go_backwards=True reverses its states but not their mask, so {name} may attend to padding. "
            f"{advice}, on states that keras.ops.flip(states, axis=1) has turned round.",
            stacklevel=1,
        )


def _makes_a_mask(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.Masking) or getattr(layer, "mask_zero", False)


def _has_reversed_states(layers: list[keras.Layer]) -> bool:
    """Whether one of `layers` gives its states last token first. `Bidirectional` turns its own round again."""
    turned_round = [layer.backward_layer for layer in layers if isinstance(layer, keras.layers.Bidirectional)]
    recurrent = [layer for layer in layers if isinstance(layer, keras.layers.RNN) and layer not in turned_round]
    return any(layer.go_backwards and layer.return_sequences for layer in recurrent)


def _nodes_before(tensor: keras.KerasTensor) -> Iterator[Any]:
    """Each call of a layer or an operation that `tensor` depends on, once. Keras's word for such a call is node."""
    seen, waiting = set(), [tensor]
    while waiting:
        operation, number, _ = getattr(waiting.pop(), "_keras_history", (None, 0, 0))
        if operation is not None and (id(operation), number) not in seen:
            seen.add((id(operation), number))
            node = operation._inbound_nodes[number]
            waiting.extend(node.input_tensors)
            yield node


def _layers_before(tensor: keras.KerasTensor) -> list[keras.Layer]:
    return _layers_within(node.operation for node in _nodes_before(tensor))


def _running_layers() -> list[Any]:
    """The layers and models that are being built or called on this thread."""
    return [scope.caller for scope in get_global_attribute("name_scope_stack") or []]


def _layers_within(candidates: Iterable[Any]) -> list[keras.Layer]:
    """Those of `candidates` that are layers, and all the layers inside them."""
    return [inner for each in candidates if isinstance(each, keras.Layer) for inner in each._flatten_layers()]
