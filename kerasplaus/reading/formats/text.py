"""Bytes to lines of text: the encoding, the line endings and the limit on a row's size."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator

import charset_normalizer

from kerasplaus.errors import KerasplausError, error_at
from kerasplaus.reading.formats.streams import MEGABYTE, Stream

logger = logging.getLogger(__name__)

MAX_ROW = MEGABYTE
ROW_TOO_LONG = "the row is over the limit of 1 MB. Shorten it, and check for an unclosed quote or missing line breaks."

# How much of a file decides its encoding: all that a corpus can hold, or the start of a stream.
WHOLE, START = 512 * MEGABYTE, 32 * MEGABYTE
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]

# Half of a UTF-16 pair, or the stand-in for a byte that does not decode. Neither can be written out again.
SURROGATE = re.compile("[\ud800-\udfff]")
codecs.register_error("kerasplaus", lambda error: ("\udcff", error.end))
# How the accents and quotes of a UTF-8 line look in a file that is otherwise Windows-1252.
_GARBLED = re.compile("Ã[\xa1-\xbf]|â€|\udcff")


def read_pieces(stream: Stream, *, sample: int = WHOLE, mend: bool = False) -> Iterator[str]:
    r"""Decoded lines that end in `\n`. A line over `MAX_ROW` comes in several pieces, so memory stays bounded.

    A line that is not in the encoding of the first `sample` bytes is an error. With `mend` it is read as UTF-8.
    """
    start, file = stream.peek(sample)
    match = charset_normalizer.from_bytes(start, cp_isolation=ENCODINGS).best()
    if match is None:
        raise KerasplausError(f"{stream.name}: this is a binary file, or damaged or mixed text. Save it as UTF-8.")
    encoding, line = match.encoding, 1
    del start, match
    if encoding == "cp1252":
        logger.warning("%s is not UTF-8, so it is read as Windows-1252.", stream.name)
    text, damage = io.TextIOWrapper(file, encoding, "kerasplaus"), _GARBLED if encoding == "cp1252" else SURROGATE
    while piece := text.readline(MAX_ROW + 1):
        if not piece.isascii() and damage.search(piece):
            if not mend:
                raise error_at(stream.name, line, "the file mixes encodings. Save it as UTF-8.")
            piece = piece.encode(encoding, "surrogateescape").decode(errors="replace")
        yield piece.removeprefix("\ufeff")  # on any line: files joined with `cat` keep their byte-order marks
        line += piece.endswith("\n")


def numbered_lines(name: str, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Whole lines, counted from 1."""
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_ROW and not line.endswith("\n"):
            raise error_at(name, number, ROW_TOO_LONG)
        yield number, line
