import numpy as np
import pytest

from kerasplaus.models.interventions import probabilities_with_attention


def test_only_the_pair_whose_attention_is_replaced_changes_its_prediction(runner, tokens):
    probabilities, attention = runner.run(tokens)
    predict = probabilities_with_attention(runner, tokens)
    np.testing.assert_allclose(predict(attention), probabilities, atol=1e-6)

    attention[:6] = [0, 0, 1, 0, 0, 0]
    moved = np.abs(predict(attention) - probabilities).max(axis=1)
    assert moved[0] > 1e-4
    assert moved[1:].max() < 1e-6


def test_a_map_of_the_wrong_size_is_refused(runner, tokens):
    with pytest.raises(ValueError, match="one weight a token"):
        probabilities_with_attention(runner, tokens)(np.ones(3))
