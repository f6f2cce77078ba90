"""Running a user's Keras model forward and back, and reading off what its layers computed on the way."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.classifiers.keras.inputs import Form, in_written_order
from kerasplaus.classifiers.keras.taps import call_tapped
from kerasplaus.layers.attention_3d import Attention3D
from kerasplaus.layers.attention_parts import Tensor

Readers = Mapping[int, int]  # from a look-up, counted in the order of the calls, to the channel that it reads

_WINDOWED = (
    keras.layers.Conv1D,
    keras.layers.Conv2D,
    keras.layers.SeparableConv1D,
    keras.layers.DepthwiseConv1D,
    keras.layers.MaxPooling1D,
    keras.layers.MaxPooling2D,
    keras.layers.AveragePooling1D,
    keras.layers.AveragePooling2D,
)


class Output(NamedTuple):
    values: Tensor
    key: Tensor  # in a dictionary of outputs; else empty
    is_activated: Tensor  # whether it comes straight from a softmax or a sigmoid


class Seen(NamedTuple):
    """What one pass showed. The lists are in the order of the calls."""

    outputs: list[Output]
    ids: list[Tensor]  # of each call of an `Embedding`
    table_sizes: list[Tensor]  # of the same
    maps: list[Tensor]  # of each call of an attention layer
    linear: list[Tensor]  # of each call of a `Dense` with no activation
    margins: list[Tensor]  # of each convolution or pooling: by how much its input is longer than its window


class Slopes(NamedTuple):
    """What one pass back showed of the probability F of each row's class. All but `values` are (batch, time)."""

    values: Tensor
    ids: list[Tensor]  # as in `Seen`
    by_scale: dict[int, Tensor]  # for each channel, ∂F/∂g, where g multiplies the word's vectors
    norms: dict[int, Tensor]  # for each channel, ‖∂F/∂x‖, where x is all the word's vectors, end to end
    by_attention: dict[int, Tensor]  # for each call of an attention layer that was asked for, α·∂F/∂α


def is_embedding(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.Embedding)


def is_attention(layer: keras.Layer) -> bool:
    """`Attention3D` holds a layer of this name, whatever its own."""
    return layer.name.endswith("attention_weight") and not isinstance(layer, Attention3D)


class Passes:
    """The passes of one model on one form of inputs. Each is traced once, and reads the weights as they then are."""

    def __init__(self, model: keras.Layer, form: Form) -> None:
        self._model, self._form = model, form
        self.forward: Callable[[list[Tensor]], Seen] = self._traced(lambda inputs: self._run(inputs, _Watcher()))

    def build_backward(
        self, probabilities: Callable[[Seen], Tensor], readers: Readers, maps: list[int], channel_count: int
    ) -> Callable[[list[Tensor], Tensor, list[Tensor]], Slopes]:
        """A function of the inputs, each row's class, and for each channel a scale for each word's vector."""

        def backward(inputs: list[Tensor], classes: Tensor, scales: list[Tensor]) -> Slopes:
            plain, scaled = {}, {}
            with tf.GradientTape(watch_accessed_variables=False) as tape:

                def scale(call: int, vectors: Tensor) -> Tensor:
                    if call not in readers:
                        return vectors
                    plain[call] = vectors
                    width = tf.shape(vectors)[1]  # the caller refuses ids of another width, and needs them to say so
                    factors = tf.pad(scales[readers[call]], [(0, 0), (0, width)])[:, :width, None]
                    scaled[call] = vectors * tf.cast(factors, vectors.dtype)
                    tape.watch(scaled[call])
                    return scaled[call]

                watcher = _Watcher(scale, on_map=tape.watch)
                seen = self._run(inputs, watcher)
                values = tf.gather(probabilities(seen), classes, batch_dims=1)
            attention = {call: watcher.maps[call] for call in maps}
            by_vectors, by_maps = tape.gradient(values, [scaled, attention])
            if scaled and all(gradient is None for gradient in by_vectors.values()):
                raise LookupError("no gradient reaches its Embedding")

            by_table: dict[tuple[int, int], Tensor] = defaultdict(float)  # one table may be called twice on one row
            by_scale: dict[int, Tensor] = defaultdict(float)
            for call, channel in readers.items():
                gradient = _dense(by_vectors[call], like=plain[call])
                by_scale[channel] += tf.reduce_sum(gradient * _dense(plain[call]), axis=-1)
                by_table[channel, id(watcher.tables[call])] += gradient
            norms = {
                channel: tf.norm(tf.concat([g for (c, _), g in by_table.items() if c == channel], axis=-1), axis=-1)
                for channel in by_scale
            }
            products = {call: _dense(each) * _dense(by_maps[call], like=each) for call, each in attention.items()}
            return Slopes(values, seen.ids, dict(by_scale), norms, products)

        return self._traced(backward, tf.TensorSpec((None,), tf.int32), [tf.TensorSpec((None, None))] * channel_count)

    def build_nudged(self, readers: Readers, channel_count: int) -> Callable[[list[Tensor], list[Tensor]], Seen]:
        """A function of the inputs and, for each channel, a 1 wherever noise is to be added to the word's vector."""

        def nudged(inputs: list[Tensor], places: list[Tensor]) -> Seen:
            def nudge(call: int, vectors: Tensor) -> Tensor:
                if call not in readers:
                    return vectors
                size = 0.3 * tf.maximum(tf.math.reduce_std(_dense(vectors)), 0.05)
                noise = tf.random.stateless_normal(tf.shape(vectors), seed=(call, 0), stddev=size)
                return vectors + tf.cast(noise * places[readers[call]][..., None], vectors.dtype)

            return self._run(inputs, _Watcher(nudge))

        return self._traced(nudged, [tf.TensorSpec((None, None))] * channel_count)

    def _run(self, inputs: list[Tensor], watcher: "_Watcher") -> Seen:
        result = call_tapped(self._model, self._form.pack(inputs), watcher)
        outputs = [
            Output(values, tf.constant(key), tf.constant(hasattr(values, "_keras_logits")))  # as Keras's losses tell
            for key, values in in_written_order(result)
        ]
        sizes = [tf.constant(table.input_dim) for table in watcher.tables]
        return Seen(outputs, watcher.ids, sizes, list(map(_dense, watcher.maps)), watcher.linear, watcher.margins)

    def _traced(self, function: Callable[..., Any], *specs: Any) -> Callable[..., Any]:
        """As a graph. A `call` that uses NumPy, or Python's `if` on a tensor, has none, and is run step by step."""
        graph = tf.function(function, input_signature=[self._form.specs, *specs], autograph=False)
        with suppress(Exception):  # a fault of any other kind comes up again when it runs
            graph.get_concrete_function()
            return graph
        return function


class _Watcher:
    """A tap that notes what the layers compute, and lets `on_lookup` change the word vectors."""

    def __init__(
        self,
        on_lookup: Callable[[int, Tensor], Tensor] = lambda _, vectors: vectors,
        on_map: Callable[[Tensor], object] = lambda _: None,
    ) -> None:
        self._on_lookup, self._on_map = on_lookup, on_map
        self.tables: list[keras.layers.Embedding] = []
        self.ids: list[Tensor] = []
        self.maps: list[Tensor] = []
        self.linear: list[Tensor] = []
        self.margins: list[Tensor] = []

    def __call__(self, layer: keras.Layer, inputs: Any, output: Tensor) -> Tensor:
        if is_embedding(layer) and isinstance(inputs, tf.Tensor):
            self.tables.append(layer)
            self.ids.append(inputs)
            return self._on_lookup(len(self.ids) - 1, output)
        if is_attention(layer):
            self.maps.append(output)
            self._on_map(output)
        elif isinstance(layer, keras.layers.Dense):
            if layer.activation is keras.activations.linear and output.shape.rank == 2:
                self.linear.append(output)
        elif isinstance(layer, _WINDOWED) and layer.padding == "valid":
            self.margins.append(_margin(layer, inputs))
        return output


def _margin(layer: keras.Layer, inputs: Tensor) -> Tensor:
    """Where this is -1, TensorFlow's convolution on a CPU raises no error, and returns whatever was in its memory."""
    size = np.array(layer.kernel_size if hasattr(layer, "kernel_size") else layer.pool_size)
    window = (size - 1) * getattr(layer, "dilation_rate", 1) + 1
    lengths = tf.shape(inputs)[1:-1] if layer.data_format == "channels_last" else tf.shape(inputs)[2:]
    return tf.reduce_min(lengths - window)


def _dense(values: Any, like: Tensor = None) -> Tensor:
    """In float32. A gradient may be sparse, or None where nothing depends on what it is `like`."""
    return tf.cast(tf.zeros_like(like) if values is None else tf.convert_to_tensor(values), tf.float32)
