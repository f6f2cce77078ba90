"""What inputs a user's Keras model takes. A functional model declares them; for others there are several to try."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras
import tensorflow as tf

from kerasplaus.layers.attention_parts import Shape, Tensor


@dataclass(frozen=True)
class Input:
    """One input of a model. Its shape has no batch axis."""

    name: str
    dtype: str
    shape: Shape

    @property
    def width(self) -> int | None:
        """How many ids it must have, if that is fixed."""
        return self.shape[0] if self.shape else None

    def with_any_width(self) -> "Input":
        return replace(self, shape=(None, *self.shape[1:])) if self.shape and self.dtype != "string" else self


@dataclass(frozen=True)
class Form:
    """A model's inputs in the order in which they were written, and the list or dictionary that they go into."""

    inputs: list[Input]
    structure: Any  # as the model takes it, with each input's number in its place

    @property
    def specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec((None, *each.shape), each.dtype) for each in self.inputs]

    @property
    def takes_strings(self) -> bool:
        return any(each.dtype == "string" for each in self.inputs)

    def pack(self, tensors: Sequence[Tensor]) -> Any:
        return keras.tree.map_structure(tensors.__getitem__, self.structure)

    def with_any_width(self) -> "Form":
        return replace(self, inputs=[each.with_any_width() for each in self.inputs])

    def __str__(self) -> str:
        return " and ".join(f"{each.dtype} of shape {(None, *each.shape)}" for each in self.inputs)


def in_written_order(structure: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each tensor of a nested structure, with its key if it has one. Keras's own `flatten` sorts a dictionary.

    >>> list(in_written_order({"premise": 1, "hypothesis": [2, 3]}))
    [('premise', 1), ('hypothesis', 2), ('hypothesis', 3)]
    """
    if isinstance(structure, Mapping):
        for key, value in structure.items():
            yield from in_written_order(value, str(key))
    elif isinstance(structure, list | tuple):
        for value in structure:
            yield from in_written_order(value, name)
    else:
        yield name, structure


def declared_forms(model: keras.Layer) -> list[Form]:
    """What its `keras.Input`s say, the likeliest reading first. A subclass has none."""
    if not getattr(model, "inputs", None):
        return []
    is_sequential = isinstance(model, keras.Sequential)
    structure = model.inputs[0] if is_sequential else model.input
    named = list(in_written_order(structure))
    numbers = {id(tensor): number for number, (_, tensor) in enumerate(named)}
    form = Form(
        [Input(key or tensor.name, tensor.dtype, tuple(tensor.shape[1:])) for key, tensor in named],
        keras.tree.map_structure(lambda tensor: numbers[id(tensor)], structure),
    )
    # A Sequential with no Input declares the shape of the first batch that it saw, which may have been a mere trial.
    if is_sequential and structure.shape[0] is not None and not model.compiled:
        return [form.with_any_width(), form]
    return [form]


def guessed_forms(model: keras.Layer, dtype: str) -> list[Form]:
    """What a subclass may take, with inputs of this type. Keras remembers the shapes that it was built on."""
    shapes: list[Shape] = [(), (1,)] if dtype == "string" else [(None,)]
    usual = [form_of([Input("", dtype, shape)] * count, None) for count in (1, 2) for shape in shapes]
    built_on = (model.get_build_config() or {}).get("input_shape")
    if not built_on:
        return usual

    if isinstance(built_on, Mapping):
        keys, batch_shapes = list(built_on), list(built_on.values())
    else:
        keys, batch_shapes = None, list(built_on) if isinstance(built_on[-1], list | tuple) else [built_on]
    names = keys or [""] * len(batch_shapes)
    form = form_of(
        [Input(name, dtype, tuple(shape[1:])) for name, shape in zip(names, batch_shapes, strict=True)], keys
    )
    if dtype == "string":
        return [form] if all(each.shape in shapes for each in form.inputs) else []
    return [form.with_any_width(), form] if all(each.shape for each in form.inputs) else usual


def form_of(inputs: list[Input], keys: list[str] | None) -> Form:
    """These inputs in a dictionary, or else in a list, or one alone."""
    if keys:
        return Form(inputs, {key: number for number, key in enumerate(keys)})
    return Form(inputs, list(range(len(inputs))) if len(inputs) > 1 else 0)
