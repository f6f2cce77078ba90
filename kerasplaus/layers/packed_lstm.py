"""One direction of an LSTM over packed tokens, with its gradient written by hand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from kerasplaus.layers.attention_parts import Tensor

_gradients_wanted = ContextVar("gradients_wanted", default=True)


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


def take_rows(rows: Tensor, indices: Tensor) -> Tensor:
    """`tf.gather` with a dense gradient. The sparse one would only be made dense by the next operation."""

    @_custom_gradient
    def take(rows: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        return tf.gather(rows, indices), lambda d: tf.math.unsorted_segment_sum(d, indices, tf.shape(rows)[0])

    return take(rows)


def permute_rows(rows: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    return _custom_gradient(lambda rows: (tf.gather(rows, order), lambda d: tf.gather(d, inverse)))(rows)


def packed_lstm(
    inputs: Tensor, input_of_slot: Tensor, recurrent_kernel: Tensor, starts: Tensor, sizes: Tensor
) -> Tensor:
    """One direction, over slots that are laid out step by step. Each step fetches its own rows x = word·W + b.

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

    def fetch(step: Tensor, x: Tensor) -> Tensor:
        return tf.gather(x, tf.slice(input_of_slot, [starts[step]], [sizes[step]]))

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
            return cell(step, fetch(step, x) + tf.matmul(h[: sizes[step]], u), c[: sizes[step]], kept)

        # Step 0 starts from h = 0, so it needs no product with U, here or on the way back.
        first = cell(tf.constant(0), fetch(0, x), tf.zeros([sizes[0], units]), [history(units) for _ in range(arrays)])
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
            dz = dzs.write(0, cell_gradient(0, dh + at(0, d_states), dc, kept)[0]).concat()
            slot_before = tf.range(sizes[0], tf.shape(dz)[0]) - tf.repeat(sizes[:-1], sizes[1:])
            dx = tf.math.unsorted_segment_sum(dz, input_of_slot, tf.shape(x)[0])
            return dx, tf.matmul(tf.gather(states, slot_before), dz[sizes[0] :], transpose_a=True)

        return states, gradient

    return run(inputs, recurrent_kernel)
