"""Finding out which of our tokens each piece of an encoder came from, though the encoder gives no offsets.

A piece is an id, or the string that a vectoriser looks up. Each part of the text is encoded alone, and its pieces are
then sought among those of the whole text:

    text    good.<br />It isn't
    alone   goodbr | it | isnt       the chunks between spaces: `it` and `isnt` are found
            good | br                the tokens of a chunk that was not: `good` is found
    whole   good | it | isnt
"""

import re
import sys
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from kerasplaus.data.tokens import is_punctuation, token_spans

Pieces = list[Hashable]
Link = tuple[int, int]  # a piece's place, and the number of one of its tokens

UNREAD = sys.maxsize  # the place of a piece that was cut off

_CHUNK = re.compile(r"[ \t\n\r\f\v]*[^ \t\n\r\f\v]+")  # with the space before it, which BPE joins to a word


class Token(NamedTuple):
    text: str
    pieces: Pieces  # when it is encoded alone


class Chunk(NamedTuple):
    tokens: list[Token]
    pieces: Pieces
    owners: list[list[int]]  # for each piece, the numbers of its tokens


def chunks_of(strings: Sequence[str], split: Callable[[list[str]], Sequence[Pieces]]) -> list[list[Chunk]]:
    """The chunks of each string, for an encoder that reads strings. `split` gives any strings' pieces."""
    found = [_CHUNK.findall(string) for string in strings]
    words = {
        chunk: [chunk[start if number else 0 : end] for number, (start, end) in enumerate(token_spans(chunk))]
        for chunk in set().union(*found)
    }
    parts = list(set(words).union(*words.values()))
    alone = dict(zip(parts, split(parts), strict=True))
    chunks = {}
    for chunk, own in words.items():
        tokens = [Token(word, alone[word]) for word in own]
        chunks[chunk] = Chunk(tokens, alone[chunk], _owners(alone[chunk], dict(enumerate(tokens))))
    return [[chunks[chunk] for chunk in each] for each in found]


def link(pieces: Pieces, chunks: Sequence[Chunk]) -> list[Link]:
    """Link the pieces of a text to its tokens. A piece that no word makes has no link.

    >>> [chunks] = chunks_of(["It isn't good"], lambda parts: [part.replace("'", "").split() for part in parts])
    >>> link(["It", "isnt"], chunks) == [(0, 0), (1, 1), (1, 2), (UNREAD, 3)]
    True
    """
    tokens: list[Token] = []
    homes: list[tuple[range, list[int]]] = []  # for each piece: its chunk's tokens, and its own among those
    for chunk in chunks:
        numbers = range(len(tokens), len(tokens) + len(chunk.tokens))
        tokens += chunk.tokens
        homes += [(numbers, own) for own in chunk.owners]

    links = []
    for kind, start, end, first, last in _stretches(pieces, [piece for chunk in chunks for piece in chunk.pieces]):
        if kind == "replace":
            owners = _owners(pieces[start:end], {n: tokens[n] for numbers, _ in homes[first:last] for n in numbers})
            links += [(place, token) for place, own in enumerate(owners, start) for token in own]
        else:
            for place, (numbers, own) in enumerate(homes[first:last], start):
                links += [(place if kind == "equal" else UNREAD, numbers[token]) for token in own]
    return links


def _owners(pieces: Pieces, tokens: dict[int, Token]) -> list[list[int]]:
    """For each piece, its tokens. One that no token makes alone belongs to all the words where it stands."""
    words = [n for n, token in tokens.items() if token.pieces and not is_punctuation(token.text)] or list(tokens)
    if len(pieces) == 1 and isinstance(pieces[0], int):  # all unknown words have the same id, so a match says nothing
        return [words]
    token_of = [number for number, token in tokens.items() for _ in token.pieces]
    owners = []
    for kind, start, end, first, last in _stretches(
        pieces, [each for token in tokens.values() for each in token.pieces]
    ):
        here = token_of[first:last]
        if kind == "equal":
            owners += [[number] for number in here]
        else:
            owners += [[number for number in words if number in here] or sorted(set(here)) or words] * (end - start)
    return owners


def _stretches(found: Pieces, expected: Pieces) -> Sequence[tuple[str, int, int, int, int]]:
    """As difflib's opcodes. Mostly `found` is all of `expected`, its start or its end, which is quick to see."""
    size, missing = len(found), len(expected) - len(found)
    if expected[:size] == found:
        return [("equal", 0, size, 0, size), ("insert", size, size, size, len(expected))]
    if missing > 0 and expected[missing:] == found:
        return [("insert", 0, 0, 0, missing), ("equal", 0, size, missing, len(expected))]
    return SequenceMatcher(None, found, expected, autojunk=False).get_opcodes()
