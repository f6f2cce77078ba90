"""Keeping a model's answers in a file as they come, so that an interrupted study can go on from them.

A study with the same data and options asks the same questions in the same order. So the file is just a list of
answers, and a resumed study takes them one by one until they run out. Each has a checksum of its question.
"""

import io
import json
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.resuming import cannot_resume, require_same_run

JOURNAL = "unfinished.answers"
_HEAD = struct.Struct("<QII")  # of an entry: its size, its checksum, and its question's


class Journal:
    """With no file it keeps nothing, and every question goes to the model."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self._file = file
        self.replayed = 0  # how many answers came from the file

    def answer(self, texts: Texts, ask: Callable[..., Sequence[Array]], *more: Any) -> list[Array]:
        """The next answer in the file. Past its end, that of `ask(texts, *more)`, which is added to it."""
        if self._file is None:
            return list(ask(texts, *more))
        question = zlib.crc32(texts.places.tobytes(), zlib.crc32(texts.lengths.tobytes()))
        entry = _read_entry(self._file)
        if entry is None:
            arrays, content = list(ask(texts, *more)), io.BytesIO()
            np.savez(content, *arrays)
            _write_entry(self._file, question, content.getvalue())
            return arrays
        if entry[0] != question:
            raise cannot_resume(Path(self._file.name).parent, "it asks the model other things than the first run did")
        self.replayed += 1
        with np.load(io.BytesIO(entry[1]), allow_pickle=False) as stored:
            return list(stored.values())


@contextmanager
def open_journal(folder: Path, study: dict[str, Any], *, resume: bool) -> Iterator[Journal]:
    """`study` has all that a resumed run must repeat. The file stays if the block fails, and goes if it succeeds."""
    path, asked = folder / JOURNAL, json.loads(json.dumps(study))
    with path.open("r+b" if resume and path.exists() else "w+b") as file:
        entry = _read_entry(file)
        if entry is None:
            _write_entry(file, 0, json.dumps(asked).encode())
        else:
            require_same_run(json.loads(entry[1]), asked, folder)
        yield Journal(file)
    path.unlink()


def _read_entry(file: BinaryIO) -> tuple[int, bytes] | None:
    """The next entry's question and content. None at the end, or at one that a kill cut short, which is removed."""
    start = file.tell()
    left = file.seek(0, io.SEEK_END) - start - _HEAD.size
    file.seek(start)
    if left > 0:
        size, checksum, question = _HEAD.unpack(file.read(_HEAD.size))
        if 0 < size <= left and zlib.crc32(content := file.read(size)) == checksum:
            return question, content
    file.seek(start)
    file.truncate()
    return None


def _write_entry(file: BinaryIO, question: int, content: bytes) -> None:
    file.write(_HEAD.pack(len(content), zlib.crc32(content), question) + content)
    file.flush()
