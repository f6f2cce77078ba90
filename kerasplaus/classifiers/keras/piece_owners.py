"""Finding out which of our tokens each piece of an encoder came from, though the encoder gives no offsets.

A piece is an id, or the string that a vectoriser looks up. Each part of the text is encoded alone, and its pieces are
then sought among those of the whole text:

    text    good.<br />It isn't
    alone   goodbr | it | isnt       the chunks between spaces: `it` and `isnt` are found
            good | br                the tokens of a chunk that was not: `good` is found
    whole   good | it | isnt
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

from kerasplaus.data.tokens import is_punctuation, token_spans

Pieces = Sequence[Hashable]

_CHUNK = re.compile(r"[^ \t\n\r\f\v]+")  # TensorFlow splits at these spaces alone


@dataclass(frozen=True)
class Token:
    """One of our tokens, with the pieces that it has when it is encoded alone."""

    text: str
    pieces: Pieces
    chunk: int  # tokens with no space between them share this number


@dataclass
class Origins:
    """Where the pieces of one example came from. Tokens are counted through all its fields."""

    pairs: list[tuple[int, int]] = field(default_factory=list)  # (a piece's place, one of its tokens)
    is_cut: bool = False  # the encoder left out the start or the end
    is_untraced: bool = False  # some piece has no known token


def owners_by_tokens(pieces: Pieces, tokens: Sequence[Token]) -> list[list[int]]:
    """For each piece, the numbers of the `tokens` that it came from. It has none if that cannot be told.

    >>> tokens = [Token("is", ["is"], 0), Token("n't", ["nt"], 0), Token("good", ["good"], 1)]
    >>> owners_by_tokens(["isnt", "good"], tokens)
    [[0, 1], [2]]
    """
    token_of = [number for number, token in enumerate(tokens) for _ in token.pieces]
    matches = _matches(pieces, [piece for token in tokens for piece in token.pieces])
    found = [(place, token_of[expected]) for place, expected in matches]
    owners: list[list[int]] = [[] for _ in pieces]
    for place, number in found:
        owners[place] = [number]

    # What is left between two finds belongs together, if it is one piece or one chunk.
    for (last_place, last_token), (place, token) in pairwise([(-1, -1), *found, (len(pieces), len(tokens))]):
        places, between = range(last_place + 1, place), range(last_token + 1, token)
        if places:
            words = _words_among(tokens, between)
            if len(places) == 1 or len({tokens[number].chunk for number in words}) == 1:
                owners[places.start : places.stop] = [words] * len(places)
    return owners


def owners_by_chunks(
    strings: Sequence[str], pieces: Sequence[Pieces], split: Callable[[list[str]], Sequence[Pieces]]
) -> Iterator[list[list[int]]]:
    """The same for each string and its pieces, where the encoder reads strings. `split` gives any strings' pieces."""
    distinct = {chunk for string in strings for chunk in _CHUNK.findall(string)}
    words = {chunk: [chunk[start:end] for start, end in token_spans(chunk)] for chunk in distinct}
    parts = list(distinct.union(*words.values()))
    alone = dict(zip(parts, split(parts), strict=True))

    for string, whole in zip(strings, pieces, strict=True):
        chunks, owners, first = _CHUNK.findall(string), [], 0
        for places, numbers in _stretches(whole, [alone[chunk] for chunk in chunks]):
            tokens = [Token(word, alone[word], number) for number in numbers for word in words[chunks[number]]]
            if len(tokens) == 1:
                owners += [[first]] * len(places)
            elif len(places) == 1 and isinstance(whole[places.start], int):  # all unknown words have the same id
                owners.append([first + number for number in _words_among(tokens, range(len(tokens)))])
            else:
                found = owners_by_tokens(whole[places.start : places.stop], tokens)
                owners += [[first + number for number in each] for each in found]
            first += len(tokens)
        yield owners


def _words_among(tokens: Sequence[Token], numbers: range) -> list[int]:
    """Those that are no punctuation and that the encoder keeps, or else all of them."""
    return [n for n in numbers if tokens[n].pieces and not is_punctuation(tokens[n].text)] or list(numbers)


def _stretches(pieces: Pieces, chunks: Sequence[Pieces]) -> Iterator[tuple[range, range]]:
    """Pieces and chunks that belong together, in order: each chunk that is found whole, and all between two such."""
    matches = _matches(pieces, [piece for chunk in chunks for piece in chunk])
    place_of = {expected: place for place, expected in matches}
    next_place = next_chunk = expected = 0
    for number, chunk in enumerate(chunks):
        start = place_of.get(expected)
        if chunk and start is not None and all(place_of.get(expected + i) == start + i for i in range(len(chunk))):
            if start > next_place or number > next_chunk:
                yield range(next_place, start), range(next_chunk, number)
            next_place, next_chunk = start + len(chunk), number + 1
            yield range(start, next_place), range(number, next_chunk)
        expected += len(chunk)
    yield range(next_place, len(pieces)), range(next_chunk, len(chunks))


def _matches(found: Pieces, expected: Pieces) -> list[tuple[int, int]]:
    """The places of equal pieces in both lists, in order. Mostly `found` is all of `expected`, its start or its end."""
    for start in (0, len(expected) - len(found)):
        if start >= 0 and list(expected[start : start + len(found)]) == list(found):
            return [(place, start + place) for place in range(len(found))]
    blocks = SequenceMatcher(None, found, expected, autojunk=False).get_matching_blocks()
    return [(place + i, start + i) for place, start, size in blocks for i in range(size)]
