"""Which examples go through the model together."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import PAIR
from kerasplaus.data.texts import Texts

# Training sorts by length only within this many batches, so that each epoch mixes the pairs anew.
_POOL = 50

ROOM_PER_ROW = 256
_FEWEST_ROWS = 32  # of a tight batch: a step of the LSTM costs nearly as much for one row


def row_cost(longest: Any, fields: tuple[str, ...] = PAIR) -> Any:
    """The memory that one row of a batch needs, in tokens: its states, and a pair's word-by-word alignment."""
    return longest + (len(fields) - 1) * longest * longest // 256


def plan_batches(texts: Texts, batch_size: int, rng: np.random.Generator | None = None) -> list[Array]:
    """Batches of example numbers, of similar length, with the pairs of one premise side by side.

    The encoder reads a repeated premise once, so keeping its pairs together saves a third of the work on SNLI.
    With `rng` the batches are shuffled, for training. A batch that long sentences would make too large is split.
    """
    if not len(texts):
        return []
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

    costs = row_cost(texts.lengths.max(axis=1), texts.fields)
    room = ROOM_PER_ROW * max(batch_size, 128)
    whole = np.split(order, range(batch_size, len(order), batch_size))
    batches = [part for batch in whole for part in _fitting(batch, costs, room)]
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def tight_batches(texts: Texts, tokens: int) -> list[Array]:
    """Batches of about `tokens` with next to no padding, for the many copies that a study makes of each example.

    Copies that lost a word of the same field have the same lengths, so they stay together and share the other field.
    """
    first, last = texts.lengths[:, 0], texts.lengths[:, -1]
    order = np.lexsort((last * (-1) ** first, first))  # up and then down, so that no batch spans a jump
    costs = row_cost(texts.lengths.max(axis=1), texts.fields)
    work = np.minimum(texts.examples.lengths[order], tokens // _FEWEST_ROWS).cumsum() // tokens
    whole = np.split(order, np.flatnonzero(np.diff(work)) + 1) if len(order) else []
    return [part for batch in whole for part in _fitting(batch, costs, ROOM_PER_ROW * 128)]


def _fitting(batch: Array, costs: Array, room: int) -> Iterator[Array]:
    if len(batch) == 1 or len(batch) * costs[batch].max() <= room:
        yield batch
    else:
        for half in np.array_split(batch[np.argsort(costs[batch], kind="stable")], 2):
            yield from _fitting(half, costs, room)
