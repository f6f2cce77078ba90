"""What every module that computes needs of NumPy."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = dict[str, Any]  # named numbers, ready for JSON; None means undefined


def divide(above: Array, below: Array, *, undefined: float = np.nan) -> Array:
    """`above / below`, and `undefined` where `below` is 0."""
    out = np.full(np.broadcast(above, below).shape, undefined)
    return np.divide(above, below, out=out, where=below != 0)


def number_or_none(value: SupportsFloat) -> float | None:
    """A number as JSON can hold it: NaN becomes None."""
    return float(value) if math.isfinite(value) else None


def mean_where_defined(values: Array, axis: int | None = None) -> Array:
    """The mean of the values that are not NaN. NaN, with no warning, if there are none."""
    return divide(np.nansum(values, axis), np.isfinite(values).sum(axis))


def hash_of_weights(weights: Iterable[Array]) -> str:
    """Each array is read where it lies, since a copy of a transformer's word table may take a gigabyte."""
    digest = hashlib.sha256()
    for array in weights:
        digest.update(np.ascontiguousarray(array))  # type: ignore[arg-type, unused-ignore]
    return digest.hexdigest()
