"""Bytes to lines of text: the encoding, the line endings and the limit on a row's size."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator

import chardet

from kerasplaus.errors import error_at
from kerasplaus.reading.formats.streams import MEGABYTE, Stream

logger = logging.getLogger(__name__)

MAX_ROW = MEGABYTE
ROW_TOO_LONG = "the row is over the limit of 1 MB. Shorten it, and check for an unclosed quote or missing line breaks."

# How much of a file decides its encoding: all that a corpus can hold, or the start of a stream.
WHOLE, START = 512 * MEGABYTE, 32 * MEGABYTE
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]

# Half of a UTF-16 pair, or the stand-in for a byte that does not decode. Neither can be written out again.
SURROGATE = re.compile("[\ud800-\udfff]")
codecs.register_error("kerasplaus", lambda error: ("\udcff", error.end))
# How the accents and quotes of a UTF-8 line look in a file that is otherwise Windows-1252.
_GARBLED = re.compile("Ã[\xa1-\xbf]|â€|\udcff")


def read_pieces(
    stream: Stream, encoding: str | None = None, *, sample: int = WHOLE, mend: bool = False, keep_crlf: bool = False
) -> Iterator[str]:
    r"""Decoded lines that end in `\n`. A line over `MAX_ROW` comes in several pieces, so memory stays bounded.

    A line that is not in the encoding of the first `sample` bytes is an error. With `mend` it is read as UTF-8.
    With `keep_crlf`, a line that ends in `\r\n` keeps both.
    """
    start, file = stream.peek(sample)
    found = chardet.detect(
        start, include_encodings=ENCODINGS, max_bytes=sample, compat_names=False, no_match_encoding="utf-8"
    )["encoding"]
    encoding, line = encoding or ("utf-8" if found in (None, "ascii") else str(found)), 1
    del start
    if encoding == "cp1252":
        logger.warning("%s is not UTF-8, so it is read as Windows-1252.", stream.name)
    text = io.TextIOWrapper(file, encoding, "kerasplaus", newline="" if keep_crlf else None)
    damage = _GARBLED if encoding == "cp1252" else SURROGATE
    while piece := text.readline(MAX_ROW + 1):
        if piece.endswith("\r"):
            piece = piece[:-1] + "\n"
        if not piece.isascii() and damage.search(piece):
            if not mend:
                raise error_at(
                    stream.name, line, "the file mixes encodings, or is damaged or binary. Save it as UTF-8."
                )
            piece = piece.encode(encoding, "surrogateescape").decode(errors="replace")
        yield piece.removeprefix("\ufeff")  # on any line: files joined with `cat` keep their byte-order marks
        line += piece.endswith("\n")


def numbered_lines(name: str, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Whole lines, counted from 1."""
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_ROW and not line.endswith("\n"):
            raise error_at(name, number, ROW_TOO_LONG)
        yield number, line
