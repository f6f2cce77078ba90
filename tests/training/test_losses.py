import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.distance import cosine
from scipy.special import softmax
from scipy.stats import entropy

from kerasplaus.layers.attention_parts import AttentionWeight
from kerasplaus.training.losses import diversity_loss, entropy_loss, heuristic_loss, highlight_loss

rng = np.random.default_rng(0)
LENGTHS = [5, 3, 2]
MASK = np.arange(5) < np.array(LENGTHS)[:, None]
WEIGHTS = softmax(np.where(MASK, rng.normal(size=MASK.shape), -np.inf), axis=1).astype("float32")
TRUTH = np.array([[1, 0, 0.5, 0, 0], [0, 1, 1, 0, 0], [0.3, 0, 0, 0, 0]], "float32")
STATES = rng.normal(0.5, 1, size=(3, 5, 4)).astype("float32")
CASES = [(highlight_loss, TRUTH), (heuristic_loss, TRUTH), (entropy_loss, MASK), (diversity_loss, MASK)]
CASE_NAMES = [loss.__name__ for loss, _ in CASES]


def test_the_heuristic_loss_is_the_kl_divergence():
    np.testing.assert_allclose(heuristic_loss(TRUTH, WEIGHTS), entropy(TRUTH, WEIGHTS, axis=1), atol=1e-5)


def test_the_highlight_loss_is_the_cross_entropy():
    expected = entropy(TRUTH, axis=1) + entropy(TRUTH, WEIGHTS, axis=1)
    np.testing.assert_allclose(highlight_loss(TRUTH, WEIGHTS), expected, atol=1e-5)


def test_the_entropy_loss_is_the_entropy_over_its_largest_value():
    np.testing.assert_allclose(entropy_loss(MASK, WEIGHTS), entropy(WEIGHTS, axis=1) / np.log(LENGTHS), atol=1e-5)
    np.testing.assert_allclose(entropy_loss([[True, False]], [[1.0, 0.0]]), 0, atol=1e-6)


def test_the_diversity_loss_is_the_conicity_of_the_real_states():
    sentences = [states[real] for states, real in zip(STATES, MASK, strict=True)]
    expected = [np.mean([1 - cosine(h, states.mean(axis=0)) for h in states]) for states in sentences]
    np.testing.assert_allclose(diversity_loss(MASK, STATES), expected, atol=1e-5)


@pytest.mark.parametrize("loss", [highlight_loss, heuristic_loss])
def test_a_sentence_with_nothing_marked_costs_nothing(loss):
    assert not np.any(loss(np.zeros_like(TRUTH), WEIGHTS))


@pytest.mark.parametrize(("loss", "truth"), CASES, ids=CASE_NAMES)
def test_zeros_at_the_padding_leave_the_gradient_finite(loss, truth):
    output = tf.Variable(STATES * MASK[:, :, None] if loss is diversity_loss else WEIGHTS)
    with tf.GradientTape() as tape:
        value = loss(truth, output)
    assert np.isfinite(tape.gradient(value, output)).all()


@pytest.mark.parametrize(("loss", "truth"), CASES, ids=CASE_NAMES)
def test_a_users_own_model_can_be_fitted_and_saved_with_the_loss(loss, truth, tmp_path):
    keras.utils.set_random_seed(0)
    states, mask = keras.Input((5, 4)), keras.Input((5,), dtype="bool")
    output = keras.layers.Dense(4)(states)
    if loss is diversity_loss:
        output *= keras.ops.cast(keras.ops.expand_dims(mask, -1), "float32")
    else:
        output = AttentionWeight()([output[:, :, 0], mask])
    model = keras.Model([states, mask], output)
    model.compile(keras.optimizers.SGD(0.1), loss, jit_compile=False)
    losses = model.fit([STATES, MASK], truth, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss is loss
