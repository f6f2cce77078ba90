import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from kerasplaus.layers.alignment import WordAlignment

rng = np.random.default_rng(0)
WORDS = rng.normal(size=(8, 5)).astype("float32")
WORDS /= np.linalg.norm(WORDS, axis=1, keepdims=True)
WORDS[1] = 0  # the unknown word


def sentence(ids):
    ids = np.array(ids, "int32")
    return [ids, rng.normal(size=(*ids.shape, 4)).astype("float32"), WORDS[ids]]


INPUTS = [sentence([[2, 3, 1], [4, 5, 0]]), sentence([[3, 1, 6, 7], [2, 0, 0, 0]])]


@pytest.mark.parametrize("side", [0, 1], ids=["premise", "hypothesis"])
def test_alignment_follows_its_equations_and_ignores_padding(side):
    layer, inputs = WordAlignment(6), tf.nest.map_structure(tf.constant, INPUTS)
    layer(inputs)
    layer.bias.assign([[0.5] * 6, [0.2] * 6])
    found = layer(inputs)[side].numpy()
    scale, w, v, b = layer.get_weights()

    for row in range(2):
        real, other_real = INPUTS[side][0][row] != 0, INPUTS[1 - side][0][row] != 0
        ids, h, words = (each[row][real] for each in INPUTS[side])
        other_ids, other_h, other_words = (each[row][other_real] for each in INPUTS[1 - side])
        cosines = words @ other_words.T
        e = h @ other_h.T / np.sqrt(4) + scale * cosines
        a, r = softmax(e, axis=1) @ other_h, softmax(e, axis=0).sum(axis=1)
        match = np.stack([cosines.max(axis=1), np.isin(ids, other_ids) & (ids != 1), np.log1p(r)], axis=1)
        expected = np.maximum(np.hstack([h, h - a, h * a]) @ w + match @ v + b[side], 0)
        np.testing.assert_allclose(found[row][real], expected, atol=1e-5)


def test_alignment_is_rebuilt_from_its_config(check_config):
    assert check_config(WordAlignment(6), INPUTS).units == 6
