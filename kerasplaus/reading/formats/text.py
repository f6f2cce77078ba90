"""Bytes to lines of text: the encoding, the line endings and the limit on a row's size."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator

from kerasplaus.errors import KerasplausError, error_at
from kerasplaus.reading.formats.streams import MEGABYTE, Stream

logger = logging.getLogger(__name__)

MAX_ROW = MEGABYTE
ROW_TOO_LONG = "the row is over the limit of 1 MB. Shorten it, and check for an unclosed quote or missing line breaks."

# Half of a UTF-16 pair, or Python's stand-in for a byte that is not UTF-8. Neither can be written out again.
SURROGATE = re.compile("[\ud800-\udfff]")


def read_pieces(stream: Stream, *, mend: bool = False) -> Iterator[str]:
    r"""Decoded lines that end in `\n`. A line over `MAX_ROW` comes in several pieces, so memory stays bounded.

    A file is UTF-8 unless it starts like UTF-16 or UTF-32, or its first line beyond ASCII is invalid UTF-8, which
    makes it Windows-1252. Invalid bytes after valid UTF-8 are an error, or with `mend` become U+FFFD.
    """
    encoding = _encoding(stream)
    text = io.TextIOWrapper(stream.file, encoding, "surrogateescape" if encoding.startswith("utf-8") else "strict")
    settled = None if encoding == "utf-8" else encoding
    line = 1
    try:
        while piece := text.readline(MAX_ROW + 1):
            if not piece.isascii():
                invalid = SURROGATE.search(piece) is not None
                if settled is None:
                    settled = "cp1252" if invalid else "utf-8"
                    if invalid:
                        logger.warning("%s is not UTF-8, so it is read as Windows-1252.", stream.name)
                if invalid and (mend or settled == "cp1252"):
                    piece = piece.encode("utf-8", "surrogateescape").decode(settled, "replace" if mend else "strict")
                elif invalid or (settled == "cp1252" and not mend):
                    raise error_at(stream.name, line, "the file mixes UTF-8 with another encoding. Save it as UTF-8.")
                piece = piece.removeprefix("\ufeff")  # files joined with `cat` keep their byte-order marks
            yield piece
            line += piece.endswith("\n")
    except UnicodeError as error:
        raise KerasplausError(f"{stream.name}: this is not valid {settled} text. Save it as UTF-8.") from error


def numbered_lines(name: str, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Whole lines, counted from 1."""
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_ROW and not line.endswith("\n"):
            raise error_at(name, number, ROW_TOO_LONG)
        yield number, line


def _encoding(stream: Stream) -> str:
    head = stream.head[:512]
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if b"\0" not in head[:32]:
        return "utf-8"
    # In UTF-16 every other byte of a header's letters is zero.
    even, odd = head[:16:2], head[1:16:2]
    if all(even) and not any(odd):
        return "utf-16-le"
    if all(odd) and not any(even):
        return "utf-16-be"
    raise KerasplausError(f"{stream.name}: this is a binary file of an unknown format. Save it as UTF-8 text.")
