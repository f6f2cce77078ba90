"""Texts as a network takes them, a batch at a time: by word for the BiLSTM, and by piece for a pretrained encoder."""

from itertools import chain

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.batches import batches_by_length
from kerasplaus.data.segments import Segments
from kerasplaus.data.texts import Texts
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.data.word_pieces import WordPieces
from kerasplaus.models.batching import plan_batches, shuffled_by_size, small_batches, tight_batches
from kerasplaus.models.ids import token_ids

Lexicon = Vocabulary | WordPieces

_PIECES_AT_ONCE = 512  # more are no quicker, and need more padding


class WordIds:
    """The ids of some texts, and the batches that suit the BiLSTM, as `batching.py` describes them."""

    def __init__(self, texts: Texts, ids: Array) -> None:
        self.texts, self._ids = texts, ids

    def pad(self, batch: Array) -> list[Array]:
        """For each field, (batch, time)."""
        return self.texts.pad(self._ids, batch)

    def batches(self, size: int, rng: np.random.Generator | None = None) -> list[Array]:
        return plan_batches(self.texts, size, rng)

    def small_batches(self) -> list[Array]:
        return small_batches(self.texts)

    def tight_batches(self, tokens: int) -> list[Array]:
        return tight_batches(self.texts, tokens)


class PieceIds:
    """The same for a pretrained encoder. Outside training, one size of batch suits all its work."""

    def __init__(self, texts: Texts, lexicon: WordPieces) -> None:
        used, self._word_of_token = np.unique(texts.codes, return_inverse=True)
        pieces = [lexicon.pieces_of(texts.words[code]) for code in used]
        self.texts, self._words = texts, Segments(list(map(len, pieces)))
        self._ids = np.fromiter(chain.from_iterable(pieces), np.int32) + 1  # 0 is padding
        self._sizes = texts.examples.sum(self._words.lengths[self._word_of_token]).astype(int)

    def pad(self, batch: Array) -> list[Array]:
        """For each field, (batch, time, pieces)."""
        fields = []
        for words in self.texts.pad(self._word_of_token + 1, batch):
            pieces = self._words.pad(self._ids, words[words > 0] - 1)
            fields.append(np.zeros((*words.shape, pieces.shape[1]), np.int32))
            fields[-1][words > 0] = pieces
        return fields

    def batches(self, size: int, rng: np.random.Generator | None = None) -> list[Array]:
        return self.small_batches() if rng is None else shuffled_by_size(self._sizes, size, rng)

    def small_batches(self) -> list[Array]:
        return list(batches_by_length(self._sizes, _PIECES_AT_ONCE))

    def tight_batches(self, tokens: int) -> list[Array]:
        return self.small_batches()


def inputs_of(texts: Texts, lexicon: Lexicon) -> WordIds | PieceIds:
    return PieceIds(texts, lexicon) if isinstance(lexicon, WordPieces) else WordIds(texts, token_ids(texts, lexicon))
