"""Padding never gets attention in a model that masks it, and Keras is left as it is."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers, ops

from kerasplaus import Attention3D, attention_3d_block

STORED = Path(__file__).parents[1] / "fixtures/format_3/keras"
GAVE = json.loads((STORED / "outputs.json").read_text())
IDS, PADDED = np.array([[3, 4, 5]]), np.array([[3, 4, 5, 0, 0]])

both_forms = pytest.mark.parametrize(
    "attend",
    [lambda states, mask=None: Attention3D(3)(states, mask), attention_3d_block],
    ids=["layer", "function"],
)


def embedding():
    return layers.Embedding(9, 4, mask_zero=True, embeddings_initializer="random_normal")


def gru(**options):
    return layers.GRU(4, return_sequences=True, **options)


def nested(*steps):
    return keras.Sequential([keras.Input((None,), dtype="int32"), *steps])


class Encoder(keras.Layer):
    """A layer with no graph, which says nothing of masks."""

    def __init__(self, step):
        super().__init__()
        self.embedding, self.step = embedding(), step

    def call(self, ids):
        return self.step(self.embedding(ids))


def assert_padding_changes_nothing(model):
    np.testing.assert_allclose(model(PADDED), model(IDS), atol=1e-6)


@pytest.mark.parametrize(
    "reader",
    [
        gru,
        lambda: layers.Bidirectional(layers.LSTM(2, return_sequences=True)),
        lambda: layers.TimeDistributed(layers.Dense(2)),
    ],
    ids=["GRU", "Bidirectional", "TimeDistributed"],
)
def test_this_keras_hands_the_mask_on(reader):
    """Keras 3.16.0 does not, which is why setup.cfg stays below it."""
    states = reader()(embedding()(PADDED))
    mean = layers.GlobalAveragePooling1D()
    np.testing.assert_allclose(mean(states), np.mean(states[:, :3], axis=1), atol=1e-6)


def test_keras_and_the_layers_before_ours_are_left_alone():
    for kind in (layers.RNN, layers.Bidirectional, layers.TimeDistributed, keras.Operation):
        assert kind.__call__.__module__.startswith("keras.")
    reader = gru()
    reader.supports_masking = False
    ids = keras.Input((None,), dtype="int32")
    Attention3D()(reader(embedding()(ids)), mask=ops.not_equal(ids, 0))
    assert not reader.supports_masking


KEEP = {
    "gru": lambda ids: gru()(embedding()(ids)),
    "nested": lambda ids: layers.Dropout(0.1)(nested(embedding(), gru())(ids)),
    "own layer": lambda ids: layers.Dense(4)(Encoder(gru())(ids)),
    "residual": lambda ids: layers.Add()([words := embedding()(ids), gru()(words)]),
    "given again": lambda ids: gru()(2 * embedding()(ids), mask=ops.not_equal(ids, 0)),
}
LOSE = {
    "convolution": lambda ids: layers.Conv1D(4, 1)(embedding()(ids)),
    "then a gru": lambda ids: gru()(layers.Conv1D(4, 1)(embedding()(ids))),
    "arithmetic": lambda ids: 2 * embedding()(ids),
    "nested": lambda ids: nested(embedding(), layers.Conv1D(4, 1))(ids),
    "after a nested model": lambda ids: layers.Conv1D(4, 1)(nested(embedding())(ids)),
    "joined": lambda ids: layers.Concatenate()([embedding()(ids), layers.Embedding(9, 2)(ids)]),
}


@both_forms
@pytest.mark.parametrize("read", KEEP.values(), ids=KEEP)
def test_a_mask_that_arrives_is_taken(attend, read):
    ids = keras.Input((None,), dtype="int32")
    assert_padding_changes_nothing(keras.Model(ids, attend(read(ids))))


@both_forms
@pytest.mark.parametrize("read", LOSE.values(), ids=LOSE)
def test_a_lost_mask_is_refused_with_advice_that_works(attend, read):
    ids = keras.Input((None,), dtype="int32")
    with pytest.raises(ValueError, match=r"drops the mask.*mask=keras.ops.not_equal\(ids, 0\)"):
        attend(read(ids))
    assert_padding_changes_nothing(keras.Model(ids, attend(read(ids), ops.not_equal(ids, 0))))


@both_forms
def test_a_mask_that_is_lost_inside_a_layer_with_no_graph_is_refused_in_the_first_run(attend):
    ids = keras.Input((None,), dtype="int32")
    model = keras.Model(ids, attend(Encoder(layers.Conv1D(4, 1))(ids)))
    with pytest.raises(ValueError, match="no mask reached"):
        model(PADDED)


@both_forms
def test_reversed_states_are_refused_with_advice_that_works(attend):
    ids = keras.Input((None,), dtype="int32")
    states, mask = gru(go_backwards=True)(embedding()(ids)), ops.not_equal(ids, 0)
    for given in (None, mask):
        with pytest.raises(ValueError, match=r"go_backwards.*flip"):
            attend(layers.Dropout(0.1)(states), given)
    assert_padding_changes_nothing(keras.Model(ids, attend(ops.flip(states, axis=1), mask)))


@pytest.mark.parametrize("step", [lambda: layers.Conv1D(4, 1), lambda: gru(go_backwards=True)])
def test_a_sequential_is_refused_when_it_is_built(step):
    with pytest.raises(ValueError, match="padding would get attention"):
        keras.Sequential([embedding(), step(), Attention3D()])(PADDED)


@both_forms
def test_a_mask_of_another_length_is_refused(attend):
    ids = keras.Input((5,), dtype="int32")
    with pytest.raises(ValueError, match='padding="same"'):
        attend(layers.Conv1D(4, 2)(embedding()(ids)), ops.not_equal(ids, 0))


@pytest.mark.parametrize("words_in", ["a model", "layers"])
def test_a_hierarchical_model_gives_a_padding_sentence_no_weight(words_in):
    ids = keras.Input((3, 4), dtype="int32")
    if words_in == "a model":
        sentences = layers.TimeDistributed(nested(embedding(), gru(), Attention3D(4)))(ids)
    else:
        sentences = layers.TimeDistributed(Attention3D(4))(embedding()(ids))
    attention = Attention3D(3, return_weights=True)
    for mask in (None, ops.not_equal(ids, 0)):
        with pytest.raises(ValueError, match=r"mask=keras.ops.any\(keras.ops.not_equal\(ids, 0\), axis=-1\)"):
            attention(sentences, mask=mask)
    model = keras.Model(ids, attention(sentences, mask=ops.any(ops.not_equal(ids, 0), axis=-1)))
    vectors, weights = model(np.array([[[2, 3, 0, 0], [5, 6, 0, 0], [0] * 4], [[0, 0, 2, 3], [0, 5, 6, 0], [0] * 4]]))
    assert (weights.numpy() > 0).tolist() == [[True, True, False]] * 2
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)


@pytest.mark.parametrize("name", GAVE["outputs"])
def test_a_file_saved_on_keras_3_16_gives_the_outputs_that_it_gave(name):
    found = keras.tree.flatten(keras.saving.load_model(STORED / f"{name}.keras")(np.array(GAVE["ids"])))
    for output, expected in zip(found, GAVE["outputs"][name], strict=True):
        np.testing.assert_allclose(output, expected, atol=1e-5)
