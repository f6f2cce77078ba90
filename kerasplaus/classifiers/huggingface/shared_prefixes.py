"""A decoder reads from left to right, so inputs that start alike need their start run only once.

Copies of one text share the prompt, and the words before the first that was deleted. In sorted order each input shares
most with its neighbours, so a batch starts from what the model worked out for the last row of the batch before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerasplaus.arrays import Array


def batches_by_prefix(rows: Sequence[list[int]], room: int) -> Iterator[Array]:
    """Row numbers in sorted order, in batches of at most `room` pieces with padding.

    A batch's rows all start where the least alike must, and are padded to the longest. So a batch is closed before it
    wastes a sixteenth of `room` in those ways, which is about what one more call of the model costs.

    >>> list(batches_by_prefix([[1] * 9 + [2], [3] * 10, [1] * 9 + [3], [1] * 10], room=64))
    [array([3]), array([0, 2]), array([1])]
    """
    batch: list[int] = []
    previous: list[int] = []
    start = longest = needed = 0
    for number in sorted(range(len(rows)), key=rows.__getitem__):
        row = rows[number]
        shared = _shared(previous, row)
        start, longest, needed = min(start, shared), max(longest, len(row)), needed + len(row) - shared
        count = len(batch) + 1
        is_full = count * (longest - start) > room or count * longest > 4 * room  # each row copies the shared states
        if batch and (is_full or count * (longest - start) - needed > room // 16):
            yield np.array(batch)
            batch = []
        if not batch:
            start, longest, needed = shared, len(row), len(row) - shared
        batch.append(number)
        previous = row
    if batch:
        yield np.array(batch)


@dataclass
class Past:
    """The rows that a decoder read last, and each layer's keys and values for them: (rows, heads, pieces, width)."""

    rows: Sequence[list[int]] = ()
    layers: Sequence[tuple[Any, Any]] = ()

    def resume(self, rows: Sequence[list[int]], most: int) -> tuple[int, list[tuple[Any, Any]]]:
        """How many pieces of these rows need not be run, up to `most`, and the keys and values that stand for them.

        The rows go on from the last one, or each from its own counterpart if that saves more.
        """
        if not self.rows:
            return 0, []
        sources = [len(self.rows) - 1] * len(rows)
        start = min(_shared(self.rows[-1], row) for row in rows)
        if len(rows) == len(self.rows):
            own = min(map(_shared, self.rows, rows))
            if own > start:
                start, sources = own, list(range(len(rows)))
        start = min(start, most)
        if not start:
            return 0, []
        return start, [(keys[sources, :, :start], values[sources, :, :start]) for keys, values in self.layers]


def _shared(first: list[int], second: list[int]) -> int:
    """How many pieces they start with alike."""
    differences = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))
