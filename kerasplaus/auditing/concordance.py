"""A phrase that may sway the model, and where it stands in the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.auditing.survey import Survey
from kerasplaus.data.tokens import token_spans

_WANDER = 0.2  # of a text's length


@dataclass(frozen=True)
class Pattern:
    """Words in one field, and the label that they may push towards. With `gaps`, others may stand between them."""

    words: tuple[str, ...]
    field: int
    label: int
    gaps: bool = False

    @property
    def is_repeat(self) -> bool:
        return len(self.words) > 1 and len(set(self.words)) == 1

    def parts(self) -> list["Pattern"]:
        """Every shorter run of its words."""
        words, count = self.words, len(self.words)
        runs = (words[start : start + length] for length in range(1, count) for start in range(count - length + 1))
        return [replace(self, words=run, gaps=self.gaps and len(run) > 1) for run in dict.fromkeys(runs)]


@dataclass(frozen=True, eq=False)
class Phrase:
    """A pattern, ready to be planted."""

    pattern: Pattern
    spelling: str  # as it was written, since a model may see case
    places: Array  # where to plant it in one text after another: 0 is the start, and 1 the end
    occurrences: Array  # (occurrences, words): its tokens in the data

    @property
    def count(self) -> int:
        return len(self.occurrences)

    @property
    def moved_words(self) -> tuple[str, ...]:
        """Those that a text loses first, since two words cannot be put in order while they stand in another."""
        return self.pattern.words if self.pattern.gaps and not self.pattern.is_repeat else ()

    def place(self, turn: int) -> float:
        """Where it goes in the next text. Within a text the place wanders, or it might always split the same words."""
        place = float(self.places[turn % len(self.places)])
        return place if place in (0, 1) else min(max(place + _WANDER * math.sin(2.4 * turn), 0), 1)

    def cover(self, other: "Phrase") -> float:
        """The share of the other's tokens in the data that are this phrase's too."""
        return float(np.isin(other.occurrences, self.occurrences).mean())

    def share_in(self, marks: Array, among: Array | None = None) -> float | None:
        """The share of its occurrences, or of those `among` some tokens, that have a marked word."""
        counted = self.occurrences if among is None else self.occurrences[among[self.occurrences[:, 0]]]
        return float(marks[counted].any(axis=1).mean()) if len(counted) else None


class Concordance:
    """Where each word stands, among the tokens that the model reads."""

    def __init__(self, survey: Survey) -> None:
        self._survey, texts = survey, survey.texts
        self._code_of = {word: code for code, word in enumerate(texts.words)}
        keys = np.where(survey.read, texts.field * len(texts.words) + texts.codes, -1)
        self._tokens = np.argsort(keys, kind="stable")
        self._keys = keys[self._tokens]
        self._spans = lru_cache(maxsize=1024)(token_spans)

    def phrase(self, pattern: Pattern) -> Phrase:
        """Of a pattern that stands in the data. Its spelling and places come from the texts that have its label."""
        survey, sentences = self._survey, self._survey.texts.sentences
        occurrences = self.find(pattern)
        supporting = occurrences[survey.sentence_answers[sentences.owner[occurrences[:, 0]]] == pattern.label]
        models = supporting if len(supporting) else occurrences
        return Phrase(pattern, self._spelling(models[0]), self.places(models), occurrences)

    def find(self, pattern: Pattern) -> Array:
        """(occurrences, words). With gaps, a sentence counts once."""
        owner = self._survey.texts.sentences.owner
        found = self._tokens_of(pattern.words[0], pattern.field)[:, None]
        if pattern.gaps:
            found = found[np.unique(owner[found[:, 0]], return_index=True)[1]]
        for word in pattern.words[1:]:
            tokens = self._tokens_of(word, pattern.field)
            following = np.searchsorted(tokens, found[:, -1], side="right")
            exists = following < len(tokens)
            found = np.column_stack([found[exists], tokens[following[exists]]])
            is_near = pattern.gaps | (found[:, -1] == found[:, -2] + 1)
            found = found[is_near & (owner[found[:, -1]] == owner[found[:, 0]])]
        return found

    def places(self, occurrences: Array) -> Array:
        """The share of the other words of its sentence that stand before each occurrence."""
        sentences = self._survey.texts.sentences
        sentence = sentences.owner[occurrences[:, 0]]
        others = self._survey.read_lengths[sentence] - occurrences.shape[1]
        return ((occurrences[:, 0] - sentences.starts[sentence]) / np.maximum(others, 1)).clip(0, 1)

    def _tokens_of(self, word: str, field: int) -> Array:
        if word not in self._code_of:
            return self._tokens[:0]
        key = field * len(self._code_of) + self._code_of[word]
        start, end = self._keys.searchsorted([key, key + 1])
        return self._tokens[start:end]

    def _spelling(self, tokens: Sequence[int]) -> str:
        texts = self._survey.texts
        text = texts.originals[texts.sentences.owner[tokens[0]]]
        spans = [self._spans(text)[texts.places[token]] for token in tokens]
        spelling, last_end = "", spans[0][0]
        for start, end in spans:
            spelling += ("" if start == last_end else " ") + text[start:end]
            last_end = end
        return spelling
