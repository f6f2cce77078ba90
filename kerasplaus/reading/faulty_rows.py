"""Faults that may cost a few rows, which are counted. A file that is full of them is refused."""

import logging
from dataclasses import replace

from kerasplaus.data.scripts import find_unspaced
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.rows import Row

logger = logging.getLogger(__name__)

MAX_UNSPACED = 0.05  # of the rows
MAX_UNALIGNED = 0.9  # of the rows with highlights; if more fail, the rest fit only by chance

_UNSPACED = "no spaces between words"


def without_unspaced(name: str, rows: list[Row], unit: str) -> list[Row]:
    """The same rows, with a `problem` for those that have no spaces between their words.

    A whole clause is then one token, so a wrong map would score as perfect, and a model would learn no words.
    """
    candidates = [number for number, row in enumerate(rows) if not (row.problem or row.is_tokenized)]
    verdicts = find_unspaced([text for number in candidates for text in rows[number].example.texts])
    sides = len(rows[0].example.fields)
    unspaced = {candidates[at // sides] for at, verdict in enumerate(verdicts) if verdict}
    if len(unspaced) > MAX_UNSPACED * len(rows):
        lines = [rows[number].line for number in sorted(unspaced)]
        raise KerasplausError(
            f"{name}: {len(lines):,} of {len(rows):,} rows ({where(lines, unit)}) are in a script without spaces, "
            "such as Chinese, Japanese or Thai, so a whole clause would be one token. Segment them, and give each "
            'text as a list of tokens, as in {"text": ["汤", "很", "好喝"], "text_mask": [0, 0, 1]}.'
        )
    return [replace(row, problem=_UNSPACED) if number in unspaced else row for number, row in enumerate(rows)]


def count_unaligned(name: str, rows: list[Row], total: int) -> int:
    """How many of these rows lost their highlights. `total` counts the skipped rows too."""
    lost = [row for row in rows if row.unaligned]
    if not lost:
        return 0
    marked = sum(any(any(flags) for field in row.example.highlights for flags in field) for row in rows)
    what = (
        f"{name}: the highlights of {len(lost):,} of {total:,} rows could not be aligned with their sentences "
        f"({where([row.line for row in lost])})"
    )
    cause = f"On line {lost[0].line}, {lost[0].unaligned}."
    if len(lost) > MAX_UNALIGNED * (len(lost) + marked):
        left = f"only {marked:,}" if marked else "none"
        raise KerasplausError(f"{what}, which leaves {left} with a mark. Mend them, or remove their column. {cause}")
    logger.warning("%s. Those rows keep their labels and lose their highlights. %s", what, cause)
    return len(lost)


def where(lines: list[int], unit: str = "line") -> str:
    """The first few places.

    >>> where([2, 3, 5, 8])
    'lines 2, 3, 5, …'
    """
    return f"{unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:3]))}{', …' * (len(lines) > 3)}"
