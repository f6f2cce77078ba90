"""How the pieces of a batch are laid out for a transformer, which reads only so many at once.

    a pair that fits   [CLS] premise [SEP] hypothesis [SEP]
    a long premise     [CLS] its start [SEP] hypothesis [SEP]      [CLS] its end [SEP] hypothesis [SEP]

An example gets as few windows as hold every piece. They are full and evenly spaced, so they overlap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from kerasplaus.layers.attention_parts import Tensor


class Stretch(NamedTuple):
    """What each window has of some list of pieces: `size` of them, from number `start` on. Both are (windows,)."""

    start: Tensor
    size: Tensor


def plan_windows(lengths: Sequence[Tensor], room: int) -> tuple[Tensor, list[Stretch]]:
    """Each window's example, and its stretch of each field.

    Args:
        lengths: for each field, how many pieces each example has. The examples' pieces lie end to end.
        room: for the fields' pieces in one window.

    >>> examples, [text] = plan_windows([tf.constant([2, 7])], room=4)
    >>> examples.numpy(), text.start.numpy(), text.size.numpy()
    (array([0, 1, 1], dtype=int32), array([0, 2, 5], dtype=int32), array([2, 4, 4], dtype=int32))
    """
    # A field gets an equal share of the room, or all that the other leaves.
    total = sum(lengths)
    sizes = [tf.minimum(own, tf.maximum(room // len(lengths), room - (total - own))) for own in lengths]
    needed = [(own - 1) // tf.maximum(size, 1) + 1 for own, size in zip(lengths, sizes, strict=True)]
    counts = tf.maximum(tf.reduce_max(tf.stack(needed), axis=0), 1)

    example, turn = tf.unstack(tf.cast(tf.where(tf.sequence_mask(counts)), tf.int32), 2, axis=1)
    last_turn = tf.maximum(tf.gather(counts, example) - 1, 1)
    stretches = []
    for own, size in zip(lengths, sizes, strict=True):
        first = tf.gather(tf.cumsum(own) - own, example)
        shift = turn * tf.gather(own - size, example) // last_turn
        stretches.append(Stretch(first + shift, tf.gather(size, example)))
    return example, stretches


def lay_out(stretches: Sequence[Stretch]) -> list[tuple[Tensor, Tensor]]:
    """Put the stretches side by side. For each: where it stands, and which piece is there, both (windows, length)."""
    longest = tf.reduce_max(sum(stretch.size for stretch in stretches))
    place = tf.range(tf.maximum(longest, 1))[None, :]
    laid, begin = [], 0
    for start, size in stretches:
        end = begin + size[:, None]
        inside = (place >= begin) & (place < end)
        laid.append((inside, tf.cast(inside, tf.int32) * (start[:, None] + place - begin)))
        begin = end
    return laid
