"""Noticing Chinese, Japanese or Thai that has no spaces between its words, where a token is a whole clause."""

import re
from collections.abc import Sequence

_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
_KANA = "\u3041-\u30fa\u30fc"
_THAI_AND_NEIGHBOURS = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Lao, Burmese and Khmer
_RUN = re.compile(f"[{_HAN}{_KANA}{_THAI_AND_NEIGHBOURS}]+")
# Few single words are this long.
_CLAUSE = re.compile(f"[{_HAN}]{{5}}|[{_HAN}{_KANA}]{{8}}|[{_THAI_AND_NEIGHBOURS}]{{13}}")
_STRAY_SHARE = 0.1  # of the texts in these scripts, that may look unspaced in data that has its spaces


def find_unspaced(texts: Sequence[str]) -> list[bool]:
    """Whether each text is in a script that is written without spaces, and has not been given any.

    Where nearly all the texts in these scripts have their spaces, a text of one short word is no exception.

    >>> find_unspaced(["汤很好喝，我们下周再来。", "Good soup.", "汤 很 好喝 ， 我们 下周 再 来 。"])
    [True, False, False]
    """
    suspects = list(map(looks_unspaced, texts))
    if not any(suspects) or sum(suspects) > _STRAY_SHARE * sum(_RUN.search(text) is not None for text in texts):
        return suspects
    return [suspect and _CLAUSE.search(text) is not None for suspect, text in zip(suspects, texts, strict=True)]


def looks_unspaced(text: str) -> bool:
    """Whether clauses make up most of a text. An English one may quote a Chinese name."""
    if text.isascii() or not (runs := _RUN.findall(text)):
        return False
    characters, words = sum(map(len, runs)), text.split()
    if len(words) == 1:
        return characters > 2
    other_words = sum(_RUN.search(word) is None for word in words)
    return 2 * sum(len(run) for run in runs if _CLAUSE.search(run)) > characters + other_words
