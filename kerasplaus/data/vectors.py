"""Pretrained word vectors: the bundled table, GloVe's download, or a file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kerasplaus.data.downloads import RemoteFile, fetch
from kerasplaus.data.vector_files import read_vector_file

# The zip has about 2.18 billion bytes. We know no hash for it, so its own CRC-32 is what gets checked.
GLOVE = RemoteFile("https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip", 2_200_000_000)


@dataclass(eq=False)
class WordVectors:
    """`table[i]` is the vector of `words[i]`. Words are spelt as tokens are: in lower case.

    >>> vectors = WordVectors(["dog"], np.array([[1, 2]], np.float32), "toy")
    >>> vectors.lookup(["dog", "wug"]).tolist()
    [[1.0, 2.0], [0.0, 0.0]]
    """

    words: list[str]
    table: NDArray[np.float32]
    name: str

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def lookup(self, words: Sequence[str]) -> NDArray[np.float32]:
        """One row for each word, which is zero for a word without a vector."""
        rows = np.array([self.index.get(word, -1) for word in words], np.intp)
        found = np.zeros((len(rows), self.table.shape[1]), np.float32)
        found[rows >= 0] = self.table[rows[rows >= 0]]
        return found


def load_vectors(source: str | Path = "bundled", *, words: Collection[str] | None = None) -> WordVectors:
    """Load `bundled`, `glove.840B`, or a GloVe or word2vec text file (plain, gzip or zip).

    Give `words`, which are tokens, to keep only their vectors: all of GloVe would take gigabytes.

    >>> load_vectors(words={"dog", "zzzz"}).table.shape
    (1, 300)
    """
    wanted = None if words is None else set(words)
    if source == "bundled":
        return _bundled(wanted)
    if source == "glove.840B":
        path = fetch(GLOVE, advice=f"Try again, or get the file another way and pass its path: --vectors {GLOVE.name}")
        return WordVectors(*read_vector_file(path, wanted), name="glove.840B")
    return WordVectors(*read_vector_file(source, wanted), name=Path(source).name)


def _bundled(wanted: set[str] | None) -> WordVectors:
    folder = files("kerasplaus.saved_models") / "vectors"
    words = (folder / "words.txt").read_text(encoding="utf-8").splitlines()
    with (folder / "table.npy").open("rb") as file:
        table = np.load(file, allow_pickle=False)
    rows = [row for row, word in enumerate(words) if wanted is None or word in wanted]
    return WordVectors([words[row] for row in rows], table[rows].astype(np.float32), "bundled")
