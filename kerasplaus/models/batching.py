"""Which examples go through our network together."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.batches import in_parts
from kerasplaus.data.task import PAIR
from kerasplaus.data.texts import Texts

# Training sorts by length only within this many batches, so that each epoch mixes the pairs anew.
_POOL = 50

ROOM_PER_ROW = 256
ROOM = 128 * ROOM_PER_ROW  # for a batch of up to 128 rows, in the units of `row_cost`
_GRADIENT_ROOM = 4096  # the way back needs every gate of every LSTM step, so less fits than in inference
_PIECES_PER_ROW = 80  # in training a transformer, where a piece may take a megabyte
_FEWEST_ROWS = 32  # of a tight batch: a step of the LSTM costs nearly as much for one row


def row_cost(longest: Any, fields: tuple[str, ...] = PAIR) -> Any:
    """The memory that one row of a batch needs, in tokens: its states, and a pair's word-by-word alignment."""
    if fields == PAIR:
        return longest + longest * longest // 256
    return longest


def plan_batches(texts: Texts, batch_size: int, rng: np.random.Generator | None = None) -> list[Array]:
    """Batches of example numbers, of similar length, with the pairs of one premise side by side.

    The encoder reads a repeated premise once, so keeping its pairs together saves a third of the work on SNLI.
    With `rng` the batches are shuffled, for training. A batch that long sentences would make too large is split.
    """
    if len(texts) <= 1:
        return in_parts(texts.examples.lengths, ROOM)
    groups = texts.groups
    first, last = texts.lengths[:, 0], texts.lengths[:, -1]
    longest_last = np.zeros(groups.max() + 1, int)
    np.maximum.at(longest_last, groups, last)

    if rng is None:
        turn, pool = groups, np.zeros_like(groups)
    else:
        turn = rng.permutation(groups.max() + 1)[groups]
        pool = (np.cumsum(np.bincount(turn)) - 1)[turn] // (_POOL * batch_size)
    order = np.lexsort((turn, longest_last[groups], first // 4, pool))

    whole = np.split(order, range(batch_size, len(order), batch_size))
    batches = _within(whole, texts, max(ROOM, ROOM_PER_ROW * batch_size))
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def small_batches(texts: Texts) -> list[Array]:
    """Batches that leave room for a pass backward too."""
    return _within(plan_batches(texts, 128), texts, _GRADIENT_ROOM)


def tight_batches(texts: Texts, tokens: int) -> list[Array]:
    """Batches of about `tokens` with next to no padding, for the many copies that a study makes of each example.

    Copies that lost a word of the same field have the same lengths, so they stay together and share the other field.
    """
    first, last = texts.lengths[:, 0], texts.lengths[:, -1]
    # The last field's lengths go up and then down, so that no batch spans a jump.
    order = np.lexsort((np.where(first % 2, -last, last), first))
    sizes = np.minimum(texts.examples.lengths[order], tokens // _FEWEST_ROWS)
    return _within([order[part] for part in in_parts(sizes, tokens)], texts, ROOM)


def shuffled_by_size(sizes: Array, batch_size: int, rng: np.random.Generator) -> list[Array]:
    """Batches to train a transformer on. It pays for padding as for text, so they have like `sizes`, in pieces.

    The way back needs all that every layer computed, so a batch of long examples is split into equal parts.

    >>> sorted(map(len, shuffled_by_size(np.array([5, 2, 3, 6, 200, 150]), 2, np.random.default_rng(0))))
    [1, 1, 2, 2]
    """
    turn = rng.permutation(len(sizes))
    order = np.lexsort((turn, sizes, turn // (_POOL * batch_size)))
    batches = []
    for batch in np.split(order, range(batch_size, len(order), batch_size)):
        rows = max(_PIECES_PER_ROW * batch_size // sizes[batch].max(), 1)
        batches += np.array_split(batch, math.ceil(len(batch) / rows))
    return [batches[i] for i in rng.permutation(len(batches))]


def _within(batches: list[Array], texts: Texts, room: int) -> list[Array]:
    """The same batches, but each that needs more than `room` is halved, by length, until its parts fit."""
    costs = row_cost(texts.lengths.max(axis=1), texts.fields)

    def parts_of(batch: Array) -> Iterator[Array]:
        if len(batch) == 1 or len(batch) * costs[batch].max() <= room:
            yield batch
        else:
            for half in np.array_split(batch[np.argsort(costs[batch], kind="stable")], 2):
                yield from parts_of(half)

    return [part for batch in batches for part in parts_of(batch)]
