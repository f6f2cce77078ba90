"""What one visitor is asking."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import KerasplausError

MOST_TOKENS = 1000  # of each field: each is a button, and erasure runs the model once for each


@dataclass(frozen=True)
class Question:
    """An example, a map method, and the words that are struck out. Those are numbered through all the fields.

    >>> Question(("text",), ("It isn’t bad.",), "attention", frozenset({2})).example()
    'It is bad.'
    """

    fields: tuple[str, ...]
    strings: tuple[str, ...]
    method: str
    struck: frozenset[int] = frozenset()
    earlier: "Question | None" = None  # what was answered before the text was edited

    def words(self) -> dict[str, list[tuple[int, str]]]:
        """Each field's words as they were typed, with their numbers. A field that is empty or too long is refused."""
        texts = self._texts()
        [numbers] = texts.split(np.arange(texts.sentences.size))
        offsets = texts.offsets
        return {
            field: [(number, string[slice(*offsets[number])]) for number in own.tolist()]
            for field, string, own in zip(self.fields, self.strings, numbers, strict=True)
        }

    def example(self) -> Any:
        """What a model gets: the struck words are deleted just as erasure deletes them."""
        texts = self._texts()
        kept: Array = ~np.isin(np.arange(texts.sentences.size), list(self.struck))
        for field, left in zip(self.fields, texts.sentences.sum(kept), strict=True):
            if not left:
                raise KerasplausError(f"Every word of the {field} is struck out. Restore one.")
        [strings] = texts.keep(kept).strings()
        return strings if len(strings) > 1 else strings[0]

    def _texts(self) -> Texts:
        for field, string in zip(self.fields, self.strings, strict=True):
            length = len(tokenize(string))
            if not length:
                raise KerasplausError(f"The {field} is empty. Type a few words, or pick an example.")
            if length > MOST_TOKENS:
                raise KerasplausError(
                    f"The {field} is too long: it has {length:,} words and marks, and this page takes "
                    f"{MOST_TOKENS:,}. Shorten it, or use the command kerasplaus explain."
                )
        return Texts.from_strings(self.strings, self.fields)
