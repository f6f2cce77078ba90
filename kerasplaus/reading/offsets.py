"""What the numbers of a span count. Programs disagree about emoji and about Windows line breaks."""

import re
from bisect import bisect_left
from typing import NamedTuple

from kerasplaus.errors import KerasplausError, choices, quoted

CODE_POINTS, UTF_16 = UNITS = ("code-points", "utf-16")  # an emoji is one, or two
CRLF_ONE, CRLF_TWO = LINE_BREAKS = ("crlf-1", "crlf-2")

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


class Offsets(NamedTuple):
    """How spans count an emoji, and a CRLF line break inside a CSV cell. None where nobody has said."""

    unit: str | None = None
    crlf: str | None = None

    @classmethod
    def of(cls, option: str | None) -> "Offsets":
        """From the user's `--offsets`.

        >>> Offsets.of("crlf-2,utf-16")
        Offsets(unit='utf-16', crlf='crlf-2')
        """
        words = [] if option is None else [word.strip().lower() for word in str(option).split(",")]
        unit, crlf = (next((word for word in words if word in kind), None) for kind in (UNITS, LINE_BREAKS))
        if not set(words) <= {unit, crlf}:
            raise KerasplausError(
                f"Unknown unit of offsets {quoted(option)}. Use {choices(UNITS)}, {choices(LINE_BREAKS)}, "
                f"or one of each, as in {UTF_16},{CRLF_TWO}."
            )
        return cls(unit, crlf)

    def __str__(self) -> str:
        return ",".join(filter(None, self))

    def allows(self, way: "Offsets") -> bool:
        return all(ours is None or theirs in (None, ours) for ours, theirs in zip(self, way, strict=True))


class Count(NamedTuple):
    """One way to count along a text."""

    way: Offsets  # None for what the text does not have
    seconds: list[int]  # the offsets, in this count, of the second halves of the characters that count as two

    def place(self, offset: int) -> int:
        """The same place in code points. Raises a ValueError if it lies inside a character.

        >>> Count(Offsets(UTF_16), [1]).place(3)  # the b of "🙂 b"
        2
        """
        before = bisect_left(self.seconds, offset)
        if self.seconds[before : before + 1] == [offset]:
            raise ValueError(f"the offset {offset} lies inside a character")
        return offset - before


def possible_counts(text: str, crlf: tuple[int, ...] = ()) -> list[Count]:
    """Every way to count along a text. `crlf` are the places of the line breaks that its file has as two characters."""
    wide = [] if text.isascii() else [match.start() for match in _TWO_UNITS.finditer(text)]
    counts = []
    for unit in UNITS if wide else [None]:
        for line_break in LINE_BREAKS if crlf else [None]:
            doubles = [*(wide if unit == UTF_16 else ()), *(crlf if line_break == CRLF_TWO else ())]
            counts.append(Count(Offsets(unit, line_break), [at + k for k, at in enumerate(sorted(doubles), 1)]))
    return counts
