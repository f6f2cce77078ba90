import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import is_content_word
from kerasplaus.data.vectors import WordVectors
from kerasplaus.maps.heuristic import Similarity, cosine_matrix, unit_vectors
from kerasplaus.reading.corpus import read_pairs
from kerasplaus.reading.pretrained_vectors import load_vectors

KNOWN = ["dog", "cat", "runs", "park", "the", "."]
VECTORS = WordVectors(KNOWN, np.random.default_rng(0).normal(size=(len(KNOWN), 4)).astype(np.float32), "toy")
sentences = st.lists(st.sampled_from([*KNOWN, "wug", "blick"]), min_size=1, max_size=6).map(" ".join)


def cosine(first, second):
    if first not in VECTORS or second not in VECTORS:
        return float(first == second)
    x, y = VECTORS.lookup([first, second]).astype(float)
    return x @ y / np.linalg.norm(x) / np.linalg.norm(y)


def plain_heuristic(words, others):
    scores = np.array([sum(cosine(w, v) for v in others if is_content_word(v)) * is_content_word(w) for w in words])
    return (scores - scores.min()) / np.ptp(scores) if np.ptp(scores) > 1e-9 else np.zeros(len(words))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.builds(Pair, sentences, sentences), min_size=1, max_size=4))
def test_the_heuristic_equals_a_loop_over_word_pairs(pairs):
    sides = [(pair.premise_tokens, pair.hypothesis_tokens)[::step] for pair in pairs for step in (1, -1)]
    expected = np.concatenate([plain_heuristic(*side) for side in sides])
    assert_allclose(Similarity.of(Texts.of(pairs), VECTORS).heuristic, expected, atol=1e-8)


def test_the_worked_example():
    tokens = Texts.of([Pair("A boy plays soccer in the park.", "A child is outside.")])
    weights = Similarity.of(tokens, load_vectors(words=tokens.words)).heuristic
    assert_allclose(weights, [0, 1, 0.53, 0.62, 0, 0, 0.83, 0, 0, 1, 0, 0.86, 0], atol=0.005)


def test_a_pairs_map_does_not_depend_on_its_place_in_a_long_corpus():
    pairs = read_pairs("sample")
    once, repeated = Texts.of(pairs), Texts.of(pairs * 10)
    vectors = load_vectors(words=once.words)
    assert_allclose(
        Similarity.of(repeated, vectors).heuristic, np.tile(Similarity.of(once, vectors).heuristic, 10), atol=1e-10
    )


def test_the_similarity_matrix_follows_the_same_rule_for_unknown_words():
    pair = Pair("dog wug blick", "wug cat")
    tokens = Texts.of([pair])
    matrix = cosine_matrix(*tokens.sentences.split(tokens.codes), unit_vectors(tokens.words, VECTORS))
    assert_allclose(matrix, [[cosine(w, v) for v in pair.hypothesis_tokens] for w in pair.premise_tokens])
