"""Bytes to lines of text: the encoding, the line endings and the limit on a row's size."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator

import chardet

from kerasplaus.errors import KerasplausError, error_at, quoted
from kerasplaus.reading.formats.streams import MEGABYTE, Stream

logger = logging.getLogger(__name__)

MAX_ROW = MEGABYTE
ROW_TOO_LONG = "the row is over the limit of 1 MB. Shorten it, and check for an unclosed quote or missing line breaks."

# How much of a file decides its encoding: all that a corpus can hold, or the start of a stream.
WHOLE, START = 512 * MEGABYTE, 32 * MEGABYTE

# Windows-1252 reads all of Latin-1, and the other two are ASCII that only looks like something else.
_NEVER_MEANT = ["iso8859-1", "utf-7", "hz"]
# A file's bytes show these for certain, so `--encoding` does not spoil a UTF-8 file beside the one that needs it.
_CERTAIN = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# These are read without `--encoding`. Any other is a guess among dozens, and is only suggested.
_USUAL = (*_CERTAIN, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252")

# Half of a UTF-16 pair, or the stand-in for a byte that does not decode. Neither can be written out again.
SURROGATE = re.compile("[\ud800-\udfff]")
codecs.register_error("kerasplaus", lambda error: ("\udcff", error.end))
# How the accents and quotes of a UTF-8 line look in a file that is otherwise Windows-1252.
_GARBLED = re.compile("Ã[\xa1-\xbf]|â€|\udcff")
# A few Russian or Greek rows do not move chardet. In Windows-1252 their words are all accents, as in "Ñóï áûë".
_NOT_WESTERN = re.compile(f"{_GARBLED.pattern}|[À-ÿ]{{3}}")


def read_pieces(
    stream: Stream, encoding: str | None = None, *, sample: int = WHOLE, mend: bool = False, keep_crlf: bool = False
) -> Iterator[str]:
    r"""Decoded lines that end in `\n`. A line over `MAX_ROW` comes in several pieces, so memory stays bounded.

    The first `sample` bytes show the encoding, or else the user names it. A line that is not in it is an error.
    With `mend`, a line of UTF-8 may have one character that is cut short.
    With `keep_crlf`, a line that ends in `\r\n` keeps both.
    """
    start, file = stream.peek(sample)
    found = chardet.detect(start, max_bytes=sample, exclude_encodings=_NEVER_MEANT, compat_names=False)["encoding"]
    del start
    damage = _GARBLED if encoding == "cp1252" and found not in _CERTAIN else SURROGATE
    if encoding is None or found in _CERTAIN:
        encoding = str(found) if found in _USUAL else "utf-8"
        if encoding == "cp1252":
            damage = _NOT_WESTERN
            logger.warning("%s is read as Windows-1252. For another encoding, pass --encoding.", stream.name)
    try:
        text = io.TextIOWrapper(file, encoding, "kerasplaus", newline="" if keep_crlf else None)
    except LookupError:
        raise KerasplausError(f"Unknown --encoding {quoted(encoding)}. Use a name such as utf-8 or cp1251.") from None
    line = 1
    while piece := _next_piece(stream.name, text):
        if piece.endswith("\r"):
            piece = piece[:-1] + "\n"
        if not piece.isascii() and damage.search(piece):
            if not mend or piece.count("\udcff") > 1:
                raise error_at(stream.name, line, _undecodable(encoding, found))
            piece = piece.encode(encoding, "surrogateescape").decode(errors="replace")
        yield piece.removeprefix("\ufeff")  # on any line: files joined with `cat` keep their byte-order marks
        line += piece.endswith("\n")


def _next_piece(name: str, text: io.TextIOWrapper) -> str:
    try:
        return text.readline(MAX_ROW + 1)
    except UnicodeError as error:  # such as utf-16 for a file with no byte-order mark
        raise KerasplausError(f"{name}: this is not {text.encoding} ({error}). Name another --encoding.") from error


def _undecodable(encoding: str, found: str | None) -> str:
    if found in (None, "ascii", encoding):
        return "the file mixes encodings, or is damaged or binary. Save it as UTF-8, or name its own with --encoding."
    return (
        f"this is not {encoding}. If the file mixes encodings or is damaged, save it as UTF-8. "
        f"Otherwise name its own, which looks like --encoding {found}"
    )


def numbered_lines(name: str, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Whole lines, counted from 1."""
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_ROW and not line.endswith("\n"):
            raise error_at(name, number, ROW_TOO_LONG)
        yield number, line
