"""The word-similarity heuristic: a map that needs no model and no highlights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kerasplaus.arrays import Array, divide
from kerasplaus.data.examples import ExampleLike, as_examples
from kerasplaus.data.task import PAIR
from kerasplaus.data.texts import Texts
from kerasplaus.data.vectors import WordVectors
from kerasplaus.metrics.scaling import min_max
from kerasplaus.reading.pretrained_vectors import load_vectors

_CHUNK_TOKENS = 8192


@dataclass(frozen=True)
class Similarity:
    """What some word vectors make of some pairs."""

    vectors: str  # their name
    unit: Array  # a row for each of the texts' `words`
    heuristic: Array  # flat, in [0, 1]

    @classmethod
    def of(cls, texts: Texts, vectors: WordVectors) -> "Similarity":
        unit = unit_vectors(texts.words, vectors)
        return cls(vectors.name, unit, heuristic_map(texts, unit))


def unit_vectors(words: Sequence[str], vectors: WordVectors) -> Array:
    """Vectors of length 1, and zeros for a word that has none."""
    table = vectors.lookup(words).astype(np.float64)
    return divide(table, np.linalg.norm(table, axis=1, keepdims=True), undefined=0.0)


def heuristic_map(texts: Texts, unit: Array) -> Array:
    """How like the other sentence each word is, from 0 to 1 within its own sentence.

    A content word w scores Σ cos(w, v) over the other sentence's content words v, before that rescaling. Every other
    token scores 0. Negative cosines count. A word without a vector has similarity 1 to itself and 0 to all else.
    `unit` is the `unit_vectors` of `texts.words`.
    """
    content = np.flatnonzero(texts.is_content)
    word, sentence = texts.codes[content], texts.sentences.owner[content]
    other = texts.counterparts[sentence]
    counts = sparse.csr_array((np.ones(len(word)), (sentence, word)), shape=(len(texts.sentences), len(unit)))

    scores = np.zeros(texts.sentences.size)
    for start in range(0, len(content), _CHUNK_TOKENS):
        chunk = slice(start, start + _CHUNK_TOKENS)
        needed, which = np.unique(other[chunk], return_inverse=True)
        # Σ cos(w, v) = ŵ·Σ v̂: one product a token, and no matrix of word pairs.
        scores[content[chunk]] = np.einsum("tw,tw->t", unit[word[chunk]], (counts[needed] @ unit)[which])
    unknown = np.count_nonzero(unit, axis=1)[word] == 0
    if unknown.any():
        scores[content[unknown]] = counts[other[unknown], word[unknown]]
    # Words that tie on paper must not be ranked by rounding error.
    return min_max(scores.round(12), texts.sentences)


def cosine_matrix(premise_codes: Array, hypothesis_codes: Array, unit: Array) -> Array:
    """(premise tokens, hypothesis tokens): the similarity of each two words, as the heuristic defines it."""
    return np.where(premise_codes[:, None] == hypothesis_codes, 1.0, unit[premise_codes] @ unit[hypothesis_codes].T)


def heuristic(pairs: Iterable[ExampleLike], vectors: WordVectors | None = None) -> list[tuple[Array, ...]]:
    """A map that needs no model: a word weighs more, the more it is like the words of the other sentence.

    Args:
        pairs: a list of (premise, hypothesis) tuples or of `Pair`s.
        vectors: what `load_vectors` returns. By default, the bundled ones.

    Returns:
        For each pair, the premise's map and the hypothesis's, each with a weight from 0 to 1 for each token.

    Examples:
        >>> [(_, hypothesis)] = heuristic([("A boy plays soccer in the park.", "A child is outside.")])
        >>> hypothesis.round(2)
        array([0.  , 1.  , 0.  , 0.86, 0.  ])
    """
    texts = Texts.of(as_examples(pairs, PAIR))
    return texts.split(Similarity.of(texts, vectors or load_vectors(words=texts.words)).heuristic)
