"""Reading word vectors from the text format of GloVe and word2vec: a word and its numbers on each line."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kerasplaus.data.tokens import normalise
from kerasplaus.errors import KerasplausError, error_at, quoted
from kerasplaus.reading.formats.streams import open_stream
from kerasplaus.reading.formats.text import START, numbered_lines, read_pieces

# A model folder stores its word table as float16.
MAX_VALUE = float(np.finfo(np.float16).max)

_WORD2VEC_HEADER = re.compile(r" *(\d{1,12}) +([1-9]\d{0,5})")
_FORMAT = "Use a GloVe or word2vec text file, with a word and its numbers on each line."


def read_vector_file(
    path: str | Path, words: Collection[str] | None = None, encoding: str | None = None
) -> tuple[list[str], NDArray[np.float32]]:
    """The file's words, normalised like tokens, and their table. Only `words` are kept, if they are given.

    An entry that is already in lower case wins over a cased one, and otherwise the first entry wins. Every line's
    length is checked, and the numbers of the lines that are kept.
    """
    vectors: dict[str, NDArray[np.float32]] = {}
    exact: set[str] = set()
    with open_stream(path) as stream:
        name = stream.name
        if stream.kind != "text":
            raise KerasplausError(f"{name}: this is not a text file. {_FORMAT}")
        stripped = (
            (number, line.replace("\t", " ").rstrip(" \n"))
            for number, line in numbered_lines(name, read_pieces(stream, encoding, sample=START, mend=True))
        )
        promised, width, lines = _shape(name, (line for line in stripped if line[1]))
        count = number = 0
        for number, line in lines:
            count += 1
            word, values = _split(name, number, line, width)
            key = normalise(word)
            if (words is None or key in words) and (key not in vectors or (word == key and key not in exact)):
                vectors[key] = _parse(name, number, values)
                if word == key:
                    exact.add(key)
    if promised is not None and count < promised:
        raise error_at(name, number, f"the file ends after {count:,} of its {promised:,} words. Download it again.")
    return list(vectors), np.array(list(vectors.values()), np.float32).reshape(len(vectors), width)


def _shape(name: str, lines: Iterator[tuple[int, str]]) -> tuple[int | None, int, Iterator[tuple[int, str]]]:
    """The number of words that a header promises, the width of a vector, and the lines that hold vectors."""
    top = list(islice(lines, 20))
    header = _WORD2VEC_HEADER.fullmatch(top[0][1]) if top else None
    if header:
        del top[0]
    if not top:
        raise KerasplausError(f"{name}: there are no vectors in the file. {_FORMAT}")
    # A word may hold spaces or be a number itself, so no one line can be trusted to show the width.
    widths = Counter(sum(1 for _ in takewhile(_is_number, reversed(_fields(line)[1:]))) for _, line in top)
    commonest = widths.most_common(1)[0][0]
    if commonest == 0:
        raise error_at(name, top[0][0], f"expected a word and numbers, not {quoted(top[0][1])}. {_FORMAT}")
    return (int(header[1]), int(header[2]), chain(top, lines)) if header else (None, commonest, chain(top, lines))


def _split(name: str, number: int, line: str, width: int) -> tuple[str, str]:
    """A line's word, and the text of its `width` numbers."""
    if line.count(" ") == width and "  " not in line:
        word, _, values = line.partition(" ")
        return word, values
    fields = _fields(line)
    if len(fields) == width and line.startswith(" "):  # the word is itself a space
        return " ", " ".join(fields)
    word_parts = fields[:-width]
    # "route 66" is a word, but "dog 0.25" is a word with one number too many.
    if not word_parts or (len(word_parts) > 1 and "." in word_parts[-1] and _is_number(word_parts[-1])):
        raise error_at(
            name,
            number,
            f"{quoted(fields[0])} has {len(fields) - 1} numbers where {width} are expected. "
            "If the file was cut short, download it again.",
        )
    return " ".join(word_parts), " ".join(fields[-width:])


def _parse(name: str, number: int, values: str) -> NDArray[np.float32]:
    fields = values.split(" ")
    try:
        vector = np.array(fields, np.float64)
        if np.abs(vector).max() <= MAX_VALUE:  # false for NaN too
            return vector.astype(np.float32)
    except ValueError:
        pass
    bad = next(field for field in fields if not (_is_number(field) and abs(float(field)) <= MAX_VALUE))
    raise error_at(name, number, f"{quoted(bad)} is not a finite number within ±{MAX_VALUE:,.0f}. Mend the line.")


def _fields(line: str) -> list[str]:
    """Split at plain spaces only: a no-break space is part of a word."""
    return [field for field in line.split(" ") if field]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
