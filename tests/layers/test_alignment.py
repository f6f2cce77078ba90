import numpy as np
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


def test_alignment_follows_its_equations_and_ignores_the_other_sentences_padding():
    layer, inputs = WordAlignment(6), tf.nest.map_structure(tf.constant, INPUTS)
    layer(inputs)
    layer.bias.assign(np.full(6, 0.5))
    found = layer(inputs)
    scale, w, v, b = layer.get_weights()

    for row in range(2):
        ids, h, words = (each[row] for each in INPUTS[0])
        other_ids, other_h, other_words = (each[row][INPUTS[1][0][row] != 0] for each in INPUTS[1])
        cosines = words @ other_words.T
        a = softmax(h @ other_h.T / np.sqrt(4) + scale * cosines, axis=1) @ other_h
        match = np.stack([cosines.max(axis=1), np.isin(ids, other_ids) & (ids != 1)], axis=1)
        expected = np.maximum(np.hstack([h, h - a, h * a]) @ w + match @ v + b, 0)
        np.testing.assert_allclose(found[row].numpy()[ids != 0], expected[ids != 0], atol=1e-5)


def test_alignment_is_rebuilt_from_its_config(check_config):
    assert check_config(WordAlignment(6), INPUTS).units == 6
