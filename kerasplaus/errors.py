"""The one exception that the package raises for a fault that its user can mend, and its wording."""

import json
from collections.abc import Sequence


class KerasplausError(Exception):
    """Bad input or a failed resource. The message is one line: the place, the cause and the way out."""


def error_at(name: str, line: int, cause: str) -> KerasplausError:
    """An error that names its file and line."""
    return KerasplausError(f"{name}, line {line}: {cause}")


def quoted(value: object, *, width: int = 40) -> str:
    r"""Text from a user's file, made short, printable and of one line.

    >>> print(quoted("two\nlines"), quoted("abcdef", width=3))
    "two\nlines" "abc…"
    """
    text = str(value)
    text = text if len(text) <= width else text[:width] + "…"
    return '"' + "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text) + '"'


def listed(values: Sequence[object], *, most: int = 8) -> str:
    """The first few values, quoted."""
    return ", ".join(map(quoted, values[:most])) + (", …" if len(values) > most else "")
