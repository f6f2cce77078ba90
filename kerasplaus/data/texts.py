"""A list of pairs as flat arrays, so that no later step needs a Python loop over tokens."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import Pair
from kerasplaus.data.segments import Segments
from kerasplaus.data.tokens import MAX_TOKENS, is_content_word, tokenize
from kerasplaus.errors import KerasplausError

SIDES = ("premise", "hypothesis")


@dataclass(frozen=True)
class TokenizedPairs:
    """Sentence 2i is the premise of pair i and sentence 2i + 1 its hypothesis. A map is a flat array like `codes`."""

    words: list[str]  # each distinct token once
    codes: Array  # each token's place in `words`
    sentences: Segments

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "TokenizedPairs":
        texts: dict[str, int] = defaultdict(count().__next__)
        text_of_sentence = np.fromiter((texts[text] for pair in pairs for text in (pair.premise, pair.hypothesis)), int)
        words: dict[str, int] = defaultdict(count().__next__)
        coded = [tuple(map(words.__getitem__, tokenize(text))) for text in texts]

        lengths = np.fromiter(map(len, coded), int)[text_of_sentence]
        for sentence in np.flatnonzero((lengths == 0) | (lengths > MAX_TOKENS))[:1]:
            raise KerasplausError(
                f"Pair {sentence // 2 + 1}: the {SIDES[sentence % 2]} has {lengths[sentence]:,} tokens. "
                f"A sentence needs from 1 to {MAX_TOKENS:,}."
            )
        codes = np.fromiter(chain.from_iterable(map(coded.__getitem__, text_of_sentence)), np.int32)
        return cls(list(words), codes, Segments(lengths))

    def __len__(self) -> int:
        return len(self.sentences) // 2

    def per_token(self, fact: Callable[[str], object], dtype: type = bool) -> Array:
        """Apply `fact` to every token, working it out once for each distinct word."""
        return np.fromiter(map(fact, self.words), dtype, len(self.words))[self.codes]

    @cached_property
    def is_content(self) -> Array:
        return self.per_token(is_content_word)

    @cached_property
    def premise_groups(self) -> Array:
        """For each pair, the number of its premise among the distinct premises, in order of first appearance."""
        noise = np.random.default_rng(0).integers(2**64, size=MAX_TOKENS + len(self.words), dtype=np.uint64)
        hashes = np.add.reduceat(noise[self.sentences.position] * noise[MAX_TOKENS + self.codes], self.sentences.starts)
        _, first, group = np.unique(hashes[::2], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[group]

    def tokens_of(self, pairs: Array) -> Array:
        """The flat positions of these pairs' tokens: `map[tokens.tokens_of(pairs)]` fits `tokens.take(pairs)`."""
        return self.sentences.tokens_of(sentences_of(pairs))

    def take(self, pairs: Array) -> "TokenizedPairs":
        lengths = self.sentences.lengths[sentences_of(pairs)]
        return TokenizedPairs(self.words, self.codes[self.tokens_of(pairs)], Segments(lengths))

    def keep(self, kept: Array) -> "TokenizedPairs":
        """The same pairs with only the tokens where `kept` is true."""
        return TokenizedPairs(self.words, self.codes[kept], Segments(self.sentences.sum(kept)))

    def token_lists(self) -> list[list[str]]:
        return [tokens.tolist() for tokens in self.sentences.split(np.array(self.words, dtype=object)[self.codes])]


def sentences_of(pairs: Array) -> Array:
    return (2 * pairs[:, None] + np.arange(2)).ravel()


@dataclass(frozen=True)
class Highlights:
    """What the annotators marked, as flat arrays."""

    marks: Array  # (annotators, tokens); false where that annotator did not see the pair
    annotators: Array  # how many saw each pair

    @classmethod
    def of(cls, pairs: Sequence[Pair], tokens: TokenizedPairs) -> "Highlights":
        annotators = np.fromiter((len(pair.premise_highlights) for pair in pairs), int)
        marks = np.zeros((max(annotators.max(initial=0), 1), tokens.sentences.size), bool)
        for k in range(int(annotators.max(initial=0))):
            seen = np.flatnonzero(annotators > k)
            chosen = [pairs[i] for i in seen.tolist()]
            flags = [side[k] for pair in chosen for side in (pair.premise_highlights, pair.hypothesis_highlights)]
            misfits = np.fromiter(map(len, flags), int) != tokens.sentences.lengths[sentences_of(seen)]
            if misfits.any():
                raise KerasplausError(f"Pair {seen[misfits.argmax() // 2] + 1}: highlights need one flag a token.")
            marks[k, tokens.tokens_of(seen)] = np.fromiter(chain.from_iterable(flags), bool)
        return cls(marks, annotators)

    def share(self, tokens: TokenizedPairs) -> Array:
        """The share of its pair's annotators that marked each token."""
        return self.marks.sum(axis=0) / tokens.sentences.spread(np.repeat(np.maximum(self.annotators, 1), 2))
