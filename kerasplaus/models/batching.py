"""Which pairs go through the model together."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import TokenizedPairs

# Training sorts by length only within this many batches, so that each epoch mixes the pairs anew.
_POOL = 50

ROOM_PER_ROW = 256


def row_cost(longest: Any) -> Any:
    """The memory that one row of a batch needs, in tokens: its states, and the word-by-word alignment."""
    return longest + longest * longest // 256


def plan_batches(tokens: TokenizedPairs, batch_size: int, rng: np.random.Generator | None = None) -> list[Array]:
    """Batches of pair numbers, of similar length, with the pairs of one premise side by side.

    The encoder reads a repeated premise once, so keeping its pairs together saves a third of the work on SNLI.
    With `rng` the batches are shuffled, for training. A batch that long sentences would make too large is split.
    """
    if not len(tokens):
        return []
    groups = tokens.premise_groups
    premise_lengths, hypothesis_lengths = tokens.sentences.lengths.reshape(-1, 2).T
    longest_hypothesis = np.zeros(groups.max() + 1, int)
    np.maximum.at(longest_hypothesis, groups, hypothesis_lengths)

    if rng is None:
        turn, pool = groups, np.zeros_like(groups)
    else:
        turn = rng.permutation(groups.max() + 1)[groups]
        pool = (np.cumsum(np.bincount(turn)) - 1)[turn] // (_POOL * batch_size)
    order = np.lexsort((turn, longest_hypothesis[groups], premise_lengths // 4, pool))

    longest = np.maximum(premise_lengths, hypothesis_lengths)
    room = ROOM_PER_ROW * max(batch_size, 128)
    whole = np.split(order, range(batch_size, len(order), batch_size))
    batches = [part for batch in whole for part in _fitting(batch, longest, room)]
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def _fitting(batch: Array, longest: Array, room: int) -> Iterator[Array]:
    if len(batch) == 1 or len(batch) * row_cost(longest[batch].max()) <= room:
        yield batch
    else:
        for half in np.array_split(batch[np.argsort(longest[batch], kind="stable")], 2):
            yield from _fitting(half, longest, room)


def pad_pairs(tokens: TokenizedPairs, values: Array, batch: Array) -> list[Array]:
    """Flat per-token `values` → [premise, hypothesis], each (batch, time)."""
    return [tokens.sentences.pad(values, 2 * batch + side) for side in (0, 1)]


def unpad_pairs(tokens: TokenizedPairs, padded: Any, batch: Array, *, out: Array) -> None:
    """Undo `pad_pairs`, into the flat array `out`."""
    for side in (0, 1):
        tokens.sentences.unpad(np.asarray(padded[side]), 2 * batch + side, out=out)
