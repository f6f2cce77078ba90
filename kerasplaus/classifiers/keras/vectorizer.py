"""A `TextVectorization` as an encoder: its ids for any strings, and the words that they came from."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encoder import UNKNOWN, Encoder, Example, as_tensor
from kerasplaus.classifiers.keras.piece_owners import Origins, owners_by_chunks


class VectorizerEncoder(Encoder):
    """It gets the user's own strings, and may standardize and split them in any way, and make n-grams."""

    def __init__(self, layer: keras.layers.TextVectorization) -> None:
        config = layer.get_config()
        self.layer, self._length = layer, config["output_sequence_length"]
        self.id_parts = [0] if config["output_mode"] == "int" else []
        ngrams = config["ngrams"] or 1
        self._ngrams = range(1, ngrams + 1) if isinstance(ngrams, int) else ngrams
        self._splitter = keras.layers.TextVectorization(standardize=config["standardize"], split=config["split"])

    def known_words(self) -> list[str]:
        return [str(word) for word in self.layer.get_vocabulary(include_special_tokens=False)[:50] if word.isalpha()]

    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        rows = self.layer(as_tensor([text for (text,) in examples]))
        if isinstance(rows, tf.RaggedTensor):
            rows = rows.to_tensor()
        rows = keras.ops.convert_to_numpy(rows).reshape(len(examples), -1)
        if self.id_parts and self._length is None:  # it pads to the longest of those that came together
            return [[np.trim_zeros(row, "b")] for row in rows]
        return [[row] for row in rows]

    def encode_blank(self, example: Example) -> list[Array]:
        return [np.pad([UNKNOWN], (0, (self._length or 1) - 1))]

    def origins(self, examples: Sequence[Example], part: int) -> list[Origins]:
        strings = [text for (text,) in examples]
        words = self._split(strings)
        found = owners_by_chunks(strings, [_visible(each) for each in words], self._split_visible)
        return [self._origins(*each) for each in zip(words, found, strict=True)]

    def _origins(self, words: list[str], owners_of_visible: list[list[int]]) -> Origins:
        """The ids are all n-grams of the first width, then all of the next. An n-gram belongs to each of its words."""
        visible = iter(owners_of_visible)
        owners = [next(visible) if word.strip() else [] for word in words]
        ngrams = [owners[start : start + n] for n in self._ngrams for start in range(len(words) - n + 1)]
        kept = ngrams[: self._length]
        pairs = [(place, token) for place, ngram in enumerate(kept) for token in sorted(set().union(*ngram))]
        return Origins(pairs, is_cut=len(kept) < len(ngrams), is_untraced=not all(owners_of_visible))

    def _split(self, strings: list[str]) -> list[list[str]]:
        """What the vectoriser looks up, before it makes n-grams. Keras has no public way to ask for that."""
        split = self._splitter._preprocess(as_tensor(strings))
        rows = split.to_list() if isinstance(split, tf.RaggedTensor) else split.numpy().reshape(len(strings), -1)
        return [[word.decode(errors="replace") for word in row] for row in rows]

    def _split_visible(self, strings: list[str]) -> list[list[str]]:
        return [_visible(words) for words in self._split(strings)]


def _visible(words: list[str]) -> list[str]:
    """Split into characters, a text has ids for its spaces, which belong to no token."""
    return [word for word in words if word.strip()]
