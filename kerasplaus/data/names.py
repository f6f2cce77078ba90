"""Names as people type them: several in one string, and one label in several spellings."""

import re
import shlex
from collections.abc import Sequence

from kerasplaus.errors import printable

WHOLE_NUMBER = re.compile(r"(-?\d{1,9})(?:[.,]0+)?")  # pandas writes 1.0 in a column that has gaps
_NAME = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+)')


def split_names(text: str) -> list[str]:
    """The names between the commas. As in CSV, a name that holds a comma stands in double quotes.

    >>> split_names('bad, "good, mostly",good')
    ['bad', 'good, mostly', 'good']
    """
    names = (bare or in_quotes.replace('""', '"') for in_quotes, bare in _NAME.findall(text))
    return [name.strip() for name in names if name.strip()]


def as_option(names: Sequence[str], *, most: int = 20) -> str:
    """Names as a shell and `split_names` take them, for a message that shows what to paste.

    >>> print(as_option(["bad", "good"]), as_option(["bad", "good, mostly"]))
    bad,good 'bad,"good, mostly"'
    """
    cells = ['"' + name.replace('"', '""') + '"' if "," in name else name for name in names[:most]]
    return printable(shlex.quote(",".join(cells))) + (",…" if len(names) > most else "")


def tidy_label(cell: object) -> str | None:
    """A label without spaces round it, and a whole number without decimals. An empty cell is None.

    >>> tidy_label(" Good "), tidy_label(1.0), tidy_label("")
    ('Good', '1', None)
    """
    text = "" if cell is None else str(cell).strip()
    return number[1] if (number := WHOLE_NUMBER.fullmatch(text)) else text or None


def label_key(label: object) -> str:
    """What all the spellings of one label share.

    >>> label_key("GOOD") == label_key("good"), label_key("1.0") == label_key(1)
    (True, True)
    """
    return (tidy_label(label) or "").casefold()
