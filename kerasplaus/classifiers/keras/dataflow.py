"""Reading TensorFlow's graph of one pass, which a subclass has as much as a functional model."""

import string
from collections import defaultdict
from collections.abc import Callable

import keras
import tensorflow as tf

from kerasplaus.classifiers.keras.passes import WINDOWED, Trace
from kerasplaus.layers.attention_parts import Tensor


def original(tensor: Tensor) -> Tensor:
    """The tensor that this one is a copy of. Strings, and a model's answers, may change their shape."""
    copies = ["Identity", "Cast"] + ["Reshape", "Squeeze", "ExpandDims"] * (not tensor.dtype.is_integer)
    while tensor.op.type in copies:
        tensor = tensor.op.inputs[0]
    return tensor


def ends_in_a_product(tensor: Tensor) -> bool:
    """Whether it comes from a `Dense` layer with no activation. An eager tensor does not tell."""
    last = original(tensor).op if tf.is_symbolic_tensor(tensor) else None
    if last is not None and last.type in ("BiasAdd", "AddV2"):
        last = last.inputs[0].op
    return last is not None and last.type == "MatMul"


def ancestors(tensors: list[Tensor], through: Callable[[Tensor], bool] = lambda _: True) -> set[str]:
    """The names of these tensors, and of all that they are computed from by way of those that pass `through`."""
    names, waiting = set(), list(tensors)
    while waiting:
        tensor = waiting.pop()
        if tensor.name not in names:
            names.add(tensor.name)
            waiting += filter(through, tensor.op.inputs)
    return names


def tells_words_apart(tensor: Tensor) -> bool:
    """A mask or a shape does not, so neither do the positions that are counted from it."""
    return tensor.dtype != tf.bool and tensor.op.type not in ("Shape", "OnesLike", "ZerosLike")


def may_have_time(tensor: Tensor, length: int) -> bool:
    """A sentence's vector, such as a query, has no axis for its words."""
    if tensor.dtype == tf.variant or tensor.op.type in ("Reshape", "MatMul"):  # a loop or a `Dense` hides that axis
        return True
    return not tensor.shape[1:].is_fully_defined() or length in tensor.shape[1:]


def lengths_needed(trace: Trace) -> dict[str, int]:
    """For each tensor's name, the fewest tokens with which the convolutions and pools after it give one result."""
    windows = {
        call.output.name: call for call in trace.calls if isinstance(call.layer, WINDOWED) and call.output is not None
    }
    needed: dict[str, int] = defaultdict(lambda: 1)
    for operation in reversed(trace.graph.get_operations()):
        for output in operation.outputs:
            length, before = needed[output.name], operation.inputs
            if call := windows.get(output.name):
                length, before = _input_length(call.layer, length), call.arguments[:1]
            for tensor in before:
                needed[tensor.name] = max(needed[tensor.name], length)
    return needed


def deleted_punctuation(trace: Trace) -> str:
    """The marks that the model deletes from its strings. This shows even inside a SavedModel."""
    graph = trace.graph.as_graph_def()
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    patterns = [n.attr["pattern"].s for n in nodes if n.op == "StaticRegexReplace" and not n.attr["rewrite"].s.strip()]
    return "".join(mark for mark in string.punctuation if any(tf.strings.regex_full_match(mark, p) for p in patterns))


def _input_length(layer: keras.Layer, output_length: int) -> int:
    if isinstance(layer, keras.layers.ZeroPadding1D):
        return output_length - sum(layer.padding)
    size = (layer.kernel_size if hasattr(layer, "kernel_size") else layer.pool_size)[0]
    window = (size - 1) * getattr(layer, "dilation_rate", [1])[0] + 1 if layer.padding == "valid" else 1
    return (output_length - 1) * layer.strides[0] + window
