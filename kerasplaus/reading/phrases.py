"""Highlights as phrases that an annotator quoted from the text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kerasplaus.data.examples import Flags
from kerasplaus.data.tokens import is_punctuation, tokenize
from kerasplaus.errors import quoted
from kerasplaus.reading.cells import StoredText
from kerasplaus.reading.lists import parse_cell

_LIST = re.compile(r"\s*\[.*\]\s*", re.DOTALL)
_NOT_ASKED = "n/a"  # as HateBRXplain writes for a comment that has no rationale


def split_phrases(cell: object) -> list[Any]:
    """The phrases of each annotator in a cell: a string with `;` between them, a list, or a list of such lists.

    >>> split_phrases("cold; too salty"), split_phrases('[["cold"], []]'), split_phrases("n/a")
    ([['cold', ' too salty']], [['cold'], []], [])
    """
    value = parse_cell(cell) if isinstance(cell, str) and _LIST.fullmatch(cell) else cell
    if not isinstance(value, list | tuple):
        return [] if str(value).strip().lower() == _NOT_ASKED else [str(value).split(";")]
    return list(value) if value and all(each is None or isinstance(each, list | tuple) for each in value) else [value]


def flag_phrases(phrases: Sequence[Any], stored: StoredText) -> Flags:
    """Flag each phrase wherever it stands as whole words, in any letter case. Raises a ValueError if it is nowhere.

    >>> flag_phrases(["cold soup"], StoredText("Cold soup, cold tea"))
    (True, True, False, False, False)
    """
    tokens = tokenize(stored.text)
    flagged: set[int] = set()
    for phrase in phrases:
        if not isinstance(phrase, str):
            raise ValueError(f'{quoted(phrase)} is not a phrase. Give a list of strings, such as ["too cold"]')
    for phrase in dict.fromkeys(phrases):
        wanted = tokenize(phrase)
        if all(map(is_punctuation, wanted)):
            continue
        places = list(_find(wanted, tokens))
        if not places:  # people leave out a comma, or add quotation marks
            words = _word_places(tokens)
            found = _find([wanted[at] for at in _word_places(wanted)], [tokens[at] for at in words])
            places = [words[at] for at in found]
        if not places:
            raise ValueError(f"the phrase {quoted(phrase.strip())} is not in its text")
        flagged.update(places)
    return tuple(at in flagged and not is_punctuation(token) for at, token in enumerate(tokens))


def _find(wanted: list[str], tokens: list[str]) -> Iterator[int]:
    """The places of the tokens of every copy of `wanted`."""
    for start, token in enumerate(tokens):
        if token == wanted[0] and tokens[start : start + len(wanted)] == wanted:
            yield from range(start, start + len(wanted))


def _word_places(tokens: list[str]) -> list[int]:
    return [at for at, token in enumerate(tokens) if not is_punctuation(token)]
