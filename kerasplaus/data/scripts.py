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
_NEGLIGIBLE_SHARE = 0.001  # of all texts: an English corpus may quote a few Chinese names


def count_unspaced(texts: Sequence[str]) -> int:
    """How many texts are in a script that is written without spaces, and have not been given any. A stray few are 0.

    >>> count_unspaced(["汤很好喝，我们下周再来。", "Good soup."]), count_unspaced(["汤 很 好喝 ， 我们 下周 再 来 。"])
    (1, 0)
    >>> count_unspaced(["汤很好喝，我们下周再来。", *["Good soup."] * 2000])
    0
    """
    verdicts = [_is_unspaced(text, runs) for text in texts if not text.isascii() and (runs := _RUN.findall(text))]
    strays = max(_STRAY_SHARE * len(verdicts), _NEGLIGIBLE_SHARE * len(texts))
    return sum(verdicts) if sum(verdicts) > strays else 0


def _is_unspaced(text: str, runs: list[str]) -> bool:
    characters = sum(map(len, runs))
    if len(text.split()) == 1:
        return characters > 2
    return 2 * sum(len(run) for run in runs if _CLAUSE.search(run)) > characters
