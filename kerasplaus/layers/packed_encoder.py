"""`Embedding` plus `Bidirectional(LSTM)`, doing no work twice and none on padding.

Three sentences of lengths 3, 2 and 2 are laid out step by step, longest first:

    a1 a2 a3
    b1 b2       →    a1 b1 c1 | a2 b2 c2 | a3        sizes = 3, 3, 1
    c1 c2

Each step of the LSTM then reads the next slice, and the batch shrinks as sentences end.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from kerasplaus.layers.attention_parts import Shape, Tensor, register

_gradients_wanted = ContextVar("gradients_wanted", default=True)


@register
class PackedEncoder(keras.layers.Layer):
    """Turn token ids into BiLSTM states, with the weights, states and gradients of the stock layers.

    It reads each distinct sentence of a call once, and multiplies each distinct word by the input weights once.

    Args:
        vocabulary_size, vector_size: the shape of the embedding.
        units: of the LSTM, in each direction.
        dropout: on the word vectors. The packed path draws one mask for each distinct word of a call.
        packed: False runs the stock layers, `self.embedding` and `self.bilstm`. None chooses them only when there
            is a GPU, where they use cuDNN.
        train_vectors: False freezes the embedding.
        return_vectors: also return the word vectors, as `(states, vectors)`, with no gradient to the embedding.
        table_dtype: how the embedding is stored. It is always computed with in float32.

    Takes ids (batch, time) with 0 as padding, and returns (batch, time, 2 * units) with zeros at the padding. A list
    of such inputs gives a list of outputs, and is faster than one call for each.

    >>> PackedEncoder(vocabulary_size=50, vector_size=8, units=4)(tf.constant([[5, 7, 0]])).shape
    TensorShape([1, 3, 8])
    """

    def __init__(
        self,
        vocabulary_size: int,
        vector_size: int,
        units: int,
        *,
        dropout: float = 0.0,
        packed: bool | None = None,
        train_vectors: bool = True,
        return_vectors: bool = False,
        table_dtype: str = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.packed, self.return_vectors = units, packed, return_vectors
        self.embedding = keras.layers.Embedding(vocabulary_size, vector_size, dtype=table_dtype, name="embedding")
        self.embedding.trainable = train_vectors
        self.dropout = keras.layers.Dropout(dropout, name="dropout")
        self.bilstm = stock_bilstm(units)
        self.supports_jit = False  # XLA needs fixed shapes

    def build(self, input_shape: Shape | list[Shape]) -> None:
        self.embedding.build((None, None))
        self.bilstm.build((None, None, self.embedding.output_dim))

    def look_up(self, ids: Tensor) -> Tensor:
        # Gathering from the variable itself: reading it whole would copy the table at every step.
        return tf.cast(tf.gather(self.embedding.embeddings.value, ids), tf.float32)

    def call(self, inputs: Tensor | list[Tensor], training: bool = False) -> Any:
        batches = [tf.cast(ids, tf.int32) for ids in tf.nest.flatten(inputs)]
        if use_packed(self.packed):
            sentences, sentence_of_row = tf.raw_ops.UniqueV2(x=stack_rows(batches), axis=[0])
            sentences.set_shape([None, None])
            real = sentences != 0
            words, word_of_token = tf.unique(tf.boolean_mask(sentences, real))
            vectors = self.dropout(self.look_up(words), training=training)
            token_states = packed_bilstm(self.bilstm, vectors, word_of_token, real)
            states = unstack_rows(token_states, tf.gather(token_numbers(real), sentence_of_row), batches)
        else:
            states = [self.bilstm(self.dropout(self.look_up(ids), training=training), mask=ids != 0) for ids in batches]
        if self.return_vectors:
            states = [(each, tf.stop_gradient(self.look_up(ids))) for each, ids in zip(states, batches, strict=True)]
        return states if isinstance(inputs, list | tuple) else states[0]

    def compute_output_spec(self, inputs: Tensor | list[Tensor], training: bool = False) -> Any:
        def spec(ids: Tensor) -> Any:
            states = keras.KerasTensor((*ids.shape, 2 * self.units))
            vectors = keras.KerasTensor((*ids.shape, self.embedding.output_dim))
            return (states, vectors) if self.return_vectors else states

        return [spec(ids) for ids in inputs] if isinstance(inputs, list | tuple) else spec(inputs)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.embedding.input_dim,
            "vector_size": self.embedding.output_dim,
            "units": self.units,
            "dropout": self.dropout.rate,
            "packed": self.packed,
            "train_vectors": self.embedding.trainable,
            "return_vectors": self.return_vectors,
            "table_dtype": self.embedding.variable_dtype,
        }


def stock_bilstm(units: int) -> keras.layers.Bidirectional:
    return keras.layers.Bidirectional(keras.layers.LSTM(units, return_sequences=True, name="lstm"), name="bilstm")


def use_packed(choice: bool | None) -> bool:
    return not tf.config.get_visible_devices("GPU") if choice is None else choice


def stack_rows(batches: list[Tensor]) -> Tensor:
    """Put (batch, time) tensors one under another, padded to the longest."""
    time = tf.reduce_max([tf.shape(batch)[1] for batch in batches])
    return tf.concat([tf.pad(batch, [[0, 0], [0, time - tf.shape(batch)[1]]]) for batch in batches], axis=0)


def token_numbers(real: Tensor) -> Tensor:
    """Number the real tokens 1, 2, 3 … in reading order. Padding gets 0."""
    ones = tf.cast(real, tf.int32)
    return tf.reshape(tf.cumsum(tf.reshape(ones, [-1])), tf.shape(real)) * ones


def unstack_rows(token_states: Tensor, numbers: Tensor, batches: list[Tensor]) -> list[Tensor]:
    """Undo `stack_rows`: one (batch, time, width) tensor for each of `batches`, filled by token number."""
    table = tf.pad(token_states, [[1, 0], [0, 0]])
    parts = tf.split(numbers, [tf.shape(batch)[0] for batch in batches])
    return [
        _take(table, tf.ensure_shape(part[:, : tf.shape(batch)[1]], batch.shape))
        for part, batch in zip(parts, batches, strict=True)
    ]


def packed_bilstm(
    bilstm: keras.layers.Bidirectional, rows: Tensor, row_of_token: Tensor | None, real: Tensor
) -> Tensor:
    """The states (tokens, 2 * units) of the true cells of `real` (batch, time), in reading order.

    Token k's input is `rows[row_of_token[k]]`, or `rows[k]` if `row_of_token` is None.
    """
    ones = tf.cast(real, tf.int32)
    lengths = tf.reduce_sum(ones, axis=1)
    sizes = tf.reduce_sum(tf.sequence_mask(lengths, tf.maximum(tf.reduce_max(lengths), 1), tf.int32), axis=0)
    starts = tf.cumsum(sizes, exclusive=True)
    rank = tf.math.invert_permutation(tf.argsort(-lengths, stable=True))
    rank_of_token = tf.gather(rank, tf.where(real)[:, 0])

    halves = []
    for lstm, backward in ((bilstm.forward_layer, False), (bilstm.backward_layer, True)):
        step_of_token = tf.boolean_mask(tf.cumsum(ones, axis=1, exclusive=True, reverse=backward), real)
        slot_of_token = tf.gather(starts, step_of_token) + rank_of_token
        token_in_slot = tf.math.invert_permutation(slot_of_token)
        kernel, recurrent_kernel, bias = (tf.convert_to_tensor(weight) for weight in lstm.cell.weights)
        if row_of_token is None:
            inputs = tf.nn.bias_add(tf.matmul(_permute(rows, token_in_slot, slot_of_token), kernel), bias)
        else:
            inputs = _take(tf.nn.bias_add(tf.matmul(rows, kernel), bias), tf.gather(row_of_token, token_in_slot))
        halves.append(_permute(_lstm(inputs, recurrent_kernel, starts, sizes), slot_of_token, token_in_slot))
    return tf.concat(halves, axis=1)


@contextmanager
def inference_only() -> Iterator[None]:
    """Trace without the hand-written gradients. They keep every gate's values, and a SavedModel cannot hold them."""
    token = _gradients_wanted.set(False)
    try:
        yield
    finally:
        _gradients_wanted.reset(token)


def _custom_gradient(function: Callable[..., tuple[Tensor, Any]]) -> Callable[..., Tensor]:
    return tf.custom_gradient(function) if _gradients_wanted.get() else lambda *inputs: function(*inputs)[0]


def _take(rows: Tensor, indices: Tensor) -> Tensor:
    """`tf.gather` with a dense gradient. The sparse one would only be made dense by the next operation."""

    @_custom_gradient
    def take(rows: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        return tf.gather(rows, indices), lambda d: tf.math.unsorted_segment_sum(d, indices, tf.shape(rows)[0])

    return take(rows)


def _permute(rows: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    return _custom_gradient(lambda rows: (tf.gather(rows, order), lambda d: tf.gather(d, inverse)))(rows)


def _lstm(inputs: Tensor, recurrent_kernel: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
    """One direction, over inputs x = word·W + b that are laid out step by step.

    z = x + h·U = [i, f, g, o]      c = σ(f)·c + σ(i)·tanh(g)      h = σ(o)·tanh(c)

    The gradient is written by hand for one reason: automatic differentiation would add to U's gradient at every
    step, and one large product after the loop is much faster.
    """
    units, steps = recurrent_kernel.shape[0], tf.size(sizes)
    rows = tf.TensorShape([None, units])
    arrays = 7 if _gradients_wanted.get() else 1  # how many of a cell's values to keep
    sigmoid_gradient, tanh_gradient = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad

    def at(step: Tensor, slots: Tensor) -> Tensor:
        return tf.slice(slots, [starts[step], 0], [sizes[step], slots.shape[1]])

    def history(width: int) -> tf.TensorArray:
        return tf.TensorArray(tf.float32, steps, infer_shape=False, element_shape=[None, width], clear_after_read=False)

    def cell(step: Tensor, z: Tensor, c_before: Tensor, kept: list[tf.TensorArray]) -> tuple[Any, ...]:
        i, f, g, o = tf.split(z, 4, axis=1)
        i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
        c = f * c_before + i * g
        tanh_c = tf.tanh(c)
        h = o * tanh_c
        values = (h, i, f, g, o, c_before, tanh_c)
        return step + 1, h, c, [array.write(step, value) for array, value in zip(kept, values, strict=False)]

    def cell_gradient(step: Tensor, dh: Tensor, dc: Tensor, kept: list[tf.TensorArray]) -> tuple[Tensor, Tensor]:
        i, f, g, o, c_before, tanh_c = (array.read(step) for array in kept[1:])
        dc += tanh_gradient(y=tanh_c, dy=dh * o)
        dz = [
            sigmoid_gradient(y=i, dy=dc * g),
            sigmoid_gradient(y=f, dy=dc * c_before),
            tanh_gradient(y=g, dy=dc * i),
            sigmoid_gradient(y=o, dy=dh * tanh_c),
        ]
        return tf.concat(dz, axis=1), dc * f

    @_custom_gradient
    def run(x: Tensor, u: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
        def forward(step: Tensor, h: Tensor, c: Tensor, kept: list[tf.TensorArray]) -> tuple[Any, ...]:
            return cell(step, at(step, x) + tf.matmul(h[: sizes[step]], u), c[: sizes[step]], kept)

        # Step 0 starts from h = 0, so it needs no product with U, here or on the way back.
        first = cell(tf.constant(0), at(0, x), tf.zeros([sizes[0], units]), [history(units) for _ in range(arrays)])
        shapes = (tf.TensorShape([]), rows, rows, [tf.TensorShape(None)] * arrays)
        *_, kept = tf.while_loop(lambda step, *_: step < steps, forward, first, shape_invariants=shapes)
        states = kept[0].concat()

        def gradient(d_states: Tensor) -> tuple[Tensor, Tensor]:
            d_states, u_transposed = tf.ensure_shape(d_states, rows), tf.transpose(u)

            def backward(step: Tensor, dh: Tensor, dc: Tensor, dzs: tf.TensorArray) -> tuple[Any, ...]:
                dz, dc = cell_gradient(step, dh + at(step, d_states), dc, kept)
                ended = [[0, sizes[step - 1] - sizes[step]], [0, 0]]
                return step - 1, tf.pad(tf.matmul(dz, u_transposed), ended), tf.pad(dc, ended), dzs.write(step, dz)

            zeros = tf.zeros([sizes[-1], units])
            _, dh, dc, dzs = tf.while_loop(
                lambda step, *_: step > 0,
                backward,
                (steps - 1, zeros, zeros, history(4 * units)),
                shape_invariants=(tf.TensorShape([]), rows, rows, tf.TensorShape(None)),
            )
            dx = dzs.write(0, cell_gradient(0, dh + at(0, d_states), dc, kept)[0]).concat()
            slot_before = tf.range(sizes[0], tf.shape(x)[0]) - tf.repeat(sizes[:-1], sizes[1:])
            return dx, tf.matmul(tf.gather(states, slot_before), dx[sizes[0] :], transpose_a=True)

        return states, gradient

    return run(inputs, recurrent_kernel)
