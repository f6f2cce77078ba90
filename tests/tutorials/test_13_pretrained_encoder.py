from importlib.util import find_spec

import numpy as np
import pytest

import kerasplaus

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("keras_hub"), reason="needs the encoders extra")]


@pytest.fixture(scope="module")
def script(run_tutorial):
    return run_tutorial("13_pretrained_encoder.py")


def test_each_piece_has_the_highlight_of_its_token_and_a_marker_has_none(script):
    [review] = kerasplaus.read_pairs([{"text": "The tea was good", "label": "positive", "text_spans": [[4, 7]]}])
    pieces = [script.tokenizer.id_to_token(piece) for piece in script.encode(review.text_tokens)]
    assert pieces == ["[CLS]", "the", "t", "##e", "##a", "was", "good", "[SEP]"]
    assert script.highlights_of_pieces(review) == [0, 0, 1, 1, 1, 0, 0, 0]


def test_padding_changes_no_answer_and_gets_no_attention(script):
    row = script.encode(["good", "food"])
    (alone, _), (padded, weights) = (script.network(np.array([row + [0] * n])) for n in (0, 5))
    np.testing.assert_allclose(padded, alone, atol=1e-6)
    assert not np.any(weights[0, len(row) :])


def test_the_second_stage_trains_the_backbone_but_not_its_table(script):
    fresh = script.keras_hub.models.Backbone.from_preset(str(script.folder))
    np.testing.assert_array_equal(script.backbone.token_embedding.embeddings, fresh.token_embedding.embeddings)
    assert not np.allclose(*(each.transformer_layers[0].get_weights()[0] for each in (script.backbone, fresh)))
