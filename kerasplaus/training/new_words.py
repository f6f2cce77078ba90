"""Which words a new model gets a row for.

Whoever has a model can read its vocabulary. So a word of the training data enters it only if several texts have it,
and the order of the words owes nothing to the data.
"""

import logging

import numpy as np

from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import tokenize
from kerasplaus.data.vectors import WordVectors
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.errors import KerasplausError
from kerasplaus.models.stored.folder import ModelFolder
from kerasplaus.reading.pretrained_vectors import load_vectors
from kerasplaus.settings import SEVERAL
from kerasplaus.training.checkpoints import Begun
from kerasplaus.training.earlier_runs import words_of_format_2

log = logging.getLogger(__name__)


def choose_vocabulary(
    texts: Texts, vectors: WordVectors, min_count: int, parent: ModelFolder | None = None, begun: Begun | None = None
) -> Vocabulary:
    """It starts with the words of the model to continue, or else with common English, used in the data or not."""
    size, unknown_scale = vectors.table.shape[1], spread_of(vectors)
    if parent is not None and parent.vector_size != size:
        raise KerasplausError(
            f"{vectors.name} has vectors of size {size}, and the model to continue has {parent.vector_size}. "
            "Pass the --vectors that it was trained with."
        )
    if begun and isinstance(begun.vocabulary, Vocabulary):
        return begun.vocabulary

    if parent is not None and isinstance(parent.vocabulary, Vocabulary):
        first_words, unknown_scale = parent.vocabulary.words, parent.vocabulary.unknown_scale or unknown_scale
    else:
        public = vectors if begun else load_vectors("bundled")  # of a file, the data chose which words were read
        first_words = [word for word in vectors.words if word in public and tokenize(word) == [word]]
    new_words = words_of_format_2(texts, vectors, min_count) if begun else _common_words(texts, vectors, min_count)
    vocabulary = Vocabulary(list(dict.fromkeys([*first_words, *new_words])), unknown_scale)

    covered, known = texts.per_token(vectors.__contains__).mean(), texts.per_token(vocabulary.__contains__).mean()
    log.info(f"Vectors ({vectors.name}) cover {covered:.1%} of the training tokens, and the vocabulary {known:.1%}.")
    if covered < 0.5:
        log.warning("Most training words have no vector and start at random. Pass --vectors for this language.")
    return vocabulary


def spread_of(vectors: WordVectors) -> float:
    """The standard deviation of a random vector that is to look like these."""
    return float(vectors.table.std()) if vectors.table.any() else 0.3


def _common_words(texts: Texts, vectors: WordVectors, min_count: int) -> list[str]:
    """In sorted order. Copies of a text count as one, and so do pairs that share a premise."""
    group = texts.examples.spread(texts.groups)
    word_in_group = np.unique(group * len(texts.words) + texts.codes)
    counts = np.bincount(word_in_group % len(texts.words), minlength=len(texts.words))
    needed = [min(min_count, SEVERAL) if word in vectors else min_count for word in texts.words]
    return sorted(word for word, count, least in zip(texts.words, counts, needed, strict=True) if count >= least)
