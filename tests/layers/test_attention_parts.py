import numpy as np
import pytest
import tensorflow as tf

from kerasplaus.layers.attention_parts import (
    AttentionScore,
    AttentionWeight,
    TransposedDense,
    last_bidirectional_state,
    unit_length,
)
from kerasplaus.settings import ATTENTION_SCORES

STATES = np.random.default_rng(0).normal(size=(2, 3, 4)).astype("float32")
MASK = np.array([[True, True, False], [True, False, False]])


@pytest.mark.parametrize("kind", ATTENTION_SCORES)
def test_a_score_is_rebuilt_from_its_config(check_config, kind):
    assert check_config(AttentionScore(kind), [STATES, STATES[:, 0]]).kind == kind


def test_the_other_parts_are_rebuilt_from_their_configs(check_config):
    check_config(AttentionWeight(), [STATES[:, :, 0], MASK])
    check_config(TransposedDense(4, use_bias=False), STATES[:, 0])


def test_an_unknown_score_is_refused():
    with pytest.raises(ValueError, match="Use general or dot"):
        AttentionScore("scaled")


def test_padding_gets_no_weight_however_high_it_scores_and_even_if_there_is_nothing_else():
    scores, mask = tf.constant([[-1e9, 1e9], [1.0, 2.0]]), tf.constant([[True, False], [False, False]])
    assert AttentionWeight()([scores, mask]).numpy().tolist() == [[1, 0], [0, 0]]


def test_a_bilstm_ends_forward_at_the_last_real_token_and_backward_at_the_first():
    expected = np.concatenate([STATES[[0, 1], [1, 0], :2], STATES[:, 0, 2:]], axis=1)
    np.testing.assert_allclose(last_bidirectional_state([tf.constant(STATES), tf.constant(MASK)]), expected, atol=1e-6)


def test_a_zero_vector_stays_zero_with_a_finite_gradient():
    vectors = tf.Variable([[0.0, 0.0], [3.0, 4.0]])
    with tf.GradientTape() as tape:
        scaled = unit_length(vectors)
    np.testing.assert_allclose(scaled, [[0, 0], [0.6, 0.8]], atol=1e-6)
    assert np.isfinite(tape.gradient(scaled, vectors)).all()
