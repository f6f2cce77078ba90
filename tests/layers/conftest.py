import json

import keras
import numpy as np
import pytest


@pytest.fixture
def check_config():
    """Check that a layer rebuilt from its JSON config, given the same weights, computes the same."""

    def check(layer, inputs):
        inputs = keras.tree.map_structure(keras.ops.convert_to_tensor, inputs)
        expected = layer(inputs)
        copy = keras.saving.deserialize_keras_object(json.loads(json.dumps(keras.saving.serialize_keras_object(layer))))
        assert type(copy) is type(layer)
        assert copy.get_config() == layer.get_config()
        copy(inputs)
        copy.set_weights(layer.get_weights())
        for found, wanted in zip(keras.tree.flatten(copy(inputs)), keras.tree.flatten(expected), strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-6)
        return copy

    return check
