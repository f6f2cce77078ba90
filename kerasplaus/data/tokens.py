"""What a token is, and which tokens are content words."""

import re
from functools import cache

MAX_TOKENS = 2048

TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+|[^\w\s]")
_WORD_CHARACTER = re.compile(r"\w")


def normalise(text: str) -> str:
    """Lower-case, with curly apostrophes made straight. `İ` becomes two characters, so positions may shift."""
    return text.lower().replace("’", "'")


def tokenize(text: str) -> list[str]:
    """Split a sentence into lower-cased words, clitics and punctuation marks.

    >>> tokenize("The dog isn’t Ann's.")
    ['the', 'dog', 'is', "n't", 'ann', "'s", '.']
    """
    return TOKEN.findall(normalise(text))


def token_spans(text: str) -> list[tuple[int, int]]:
    """Where each token starts and ends in `text` itself.

    >>> token_spans("İt isn’t")
    [(0, 1), (0, 1), (1, 2), (3, 5), (5, 8)]
    """
    lowered = normalise(text)
    spans = [match.span() for match in TOKEN.finditer(lowered)]
    if len(lowered) == len(text):
        return spans
    origin = [place for place, character in enumerate(text) for _ in character.lower()]
    return [(origin[start], origin[end - 1] + 1) for start, end in spans]


def is_punctuation(token: str) -> bool:
    """A token with no letter, digit or underscore in it."""
    return _WORD_CHARACTER.search(token) is None


def is_content_word(token: str) -> bool:
    """Neither punctuation nor on scikit-learn's English stop list."""
    return not is_punctuation(token) and token not in _stop_words()


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import, and `predict` never needs it

    return frozenset(ENGLISH_STOP_WORDS)
