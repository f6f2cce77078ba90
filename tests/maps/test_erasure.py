import numpy as np
import pytest

from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.maps import erasure
from kerasplaus.maps.erasure import erasure_map


@pytest.mark.parametrize("chunk", [1, 25, erasure.CHUNK_TOKENS])
def test_erasure_equals_rewriting_each_pair_without_each_token(runner, tokens, monkeypatch, chunk):
    def predict(premise, hypothesis):
        return runner.probabilities(TokenizedPairs.of([Pair(" ".join(premise), " ".join(hypothesis))]))[0]

    expected, sentences = [], tokens.token_lists()
    for pair in zip(sentences[::2], sentences[1::2], strict=True):
        whole = predict(*pair)
        for side, words in enumerate(pair):
            for i in range(len(words)):
                shorter = list(pair)
                shorter[side] = words[:i] + words[i + 1 :] or words
                expected.append((whole - predict(*shorter))[whole.argmax()])

    monkeypatch.setattr(erasure, "CHUNK_TOKENS", chunk)
    np.testing.assert_allclose(erasure_map(runner.probabilities, tokens), expected, atol=1e-5)


def test_a_sentence_keeps_its_only_token(runner):
    assert erasure_map(runner.probabilities, TokenizedPairs.of([Pair("dog", "cat")])).tolist() == [0, 0]


def test_the_copies_of_a_long_sentence_are_made_in_chunks():
    sizes = []

    def probabilities(tokens):
        sizes.append(tokens.sentences.size)
        return np.full((len(tokens), 3), 1 / 3)

    erasure_map(probabilities, TokenizedPairs.of([Pair("dog " * 2048, "cat")]))
    assert sum(sizes[1:]) == 2048 * 2048
    assert max(sizes) <= erasure.CHUNK_TOKENS + 2048
