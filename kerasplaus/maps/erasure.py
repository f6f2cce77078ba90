"""The erasure map: leave one token out, and see how far the prediction falls (Li and others, 2016)."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from kerasplaus.arrays import Array
from kerasplaus.data.texts import TokenizedPairs

# A pair of n tokens makes n copies of n - 1 tokens, so the copies are made only about this many tokens at a time.
CHUNK_TOKENS = 500_000


def erasure_map(probabilities_fn: Callable[[TokenizedPairs], Array], tokens: TokenizedPairs) -> Array:
    """For each token, the predicted class's probability minus that without the token, as a flat map.

    `probabilities_fn` gives (pairs, 3), as `Runner.probabilities` does. A sentence cannot lose its only token, which
    gets 0.
    """
    sentences = tokens.sentences
    weights = np.zeros(sentences.size)
    erasable = np.flatnonzero(sentences.spread(sentences.lengths > 1))
    if not len(erasable):
        return weights
    whole = probabilities_fn(tokens)
    classes = whole.argmax(axis=1)

    pair_of_token, pair_lengths = sentences.owner // 2, sentences.lengths.reshape(-1, 2).sum(axis=1)
    chunk_of_copy = np.cumsum(pair_lengths[pair_of_token[erasable]]) // CHUNK_TOKENS
    with tqdm(total=len(erasable), desc="erasure", unit="token", leave=False, disable=None) as progress:
        for erased in np.split(erasable, np.flatnonzero(np.diff(chunk_of_copy)) + 1):
            pairs = pair_of_token[erased]
            kept = tokens.tokens_of(pairs) != np.repeat(erased, pair_lengths[pairs])
            without = probabilities_fn(tokens.take(pairs).keep(kept))
            weights[erased] = whole[pairs, classes[pairs]] - without[np.arange(len(pairs)), classes[pairs]]
            progress.update(len(erased))
    return weights
