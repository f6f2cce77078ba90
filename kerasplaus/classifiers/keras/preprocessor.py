"""A Keras layer or model that turns strings into a model's inputs, as an encoder."""

from collections.abc import Sequence

import keras
import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encode_function import FunctionEncoder
from kerasplaus.classifiers.keras.encoder import Example, as_tensor
from kerasplaus.classifiers.keras.piece_owners import Origins, owners_by_chunks


class PreprocessorEncoder(FunctionEncoder):
    """It gets the user's own strings. To `FunctionEncoder`, which studies what it returns, each is one long token."""

    def __init__(self, layer: keras.Layer) -> None:
        super().__init__(lambda token_lists: layer(as_tensor([" ".join(tokens) for tokens in token_lists])))

    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        return self._encode_tokens([[[text]] for (text,) in examples])

    def origins(self, examples: Sequence[Example], part: int) -> list[Origins]:
        special = list(self._special[part])

        def split(strings: list[str]) -> list[list[int]]:
            rows = (parts[part] for parts in self.encode([(string,) for string in strings]))
            return [row[~np.isin(row, special)].tolist() for row in rows]

        strings = [text for (text,) in examples]
        chunks = list({chunk for string in strings for chunk in string.split()})
        size_of = dict(zip(chunks, map(len, split(chunks)), strict=True))
        places = [np.flatnonzero(~np.isin(parts[part], special)) for parts in self.encode(examples)]
        return [
            Origins(
                [(int(place), token) for place, each in zip(own, owners, strict=True) for token in each],
                is_cut=len(own) < sum(size_of[chunk] for chunk in string.split()),
                is_untraced=not all(owners),
            )
            for string, own, owners in zip(
                strings, places, owners_by_chunks(strings, split(strings), split), strict=True
            )
        ]

    def _answers_a_batch(self) -> bool:
        return True
