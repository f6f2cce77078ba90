import hashlib

import ml_dtypes
import numpy as np
import pytest

from kerasplaus.arrays import hash_of_weights


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", ml_dtypes.bfloat16])
def test_the_hash_is_that_of_the_values_in_order_however_they_lie_in_memory(dtype):
    table = np.arange(12).reshape(3, 4).astype(dtype)
    weights = [table, table.T, table[:, ::2], table[:0], table[1, 1]]
    assert hash_of_weights(weights) == hashlib.sha256(b"".join(each.tobytes() for each in weights)).hexdigest()
