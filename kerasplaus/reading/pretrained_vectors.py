"""Pretrained word vectors: the bundled table, GloVe's download, or a file."""

from collections.abc import Collection
from importlib.resources import files
from pathlib import Path

import numpy as np

from kerasplaus.data.vectors import WordVectors
from kerasplaus.reading.corpora.downloads import RemoteFile, fetch
from kerasplaus.reading.vector_files import read_vector_file

# The zip has about 2.18 billion bytes. We know no hash for it, so its own CRC-32 is what gets checked.
GLOVE = RemoteFile("https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip", 2_200_000_000)


def load_vectors(
    source: str | Path = "bundled", *, words: Collection[str] | None = None, encoding: str | None = None
) -> WordVectors:
    """Load word vectors.

    Args:
        source: `bundled`, `glove.840B`, or a text file of GloVe's or word2vec's, which may be in a gzip or zip.
        words: tokens, to keep only their vectors: all of GloVe would take gigabytes.
        encoding: that of a file that is not Unicode.

    Returns:
        The `words`, their `table` of (words, size), and `lookup(tokens)`, which gives zeros for a word that has none.

    Examples:
        >>> load_vectors(words={"dog", "zzzz"}).table.shape
        (1, 300)
    """
    wanted = None if words is None else set(words)
    if source == "bundled":
        return _bundled(wanted)
    if source == "glove.840B":
        path = fetch(GLOVE, advice=f"Try again, or get the file another way and pass its path: --vectors {GLOVE.name}")
        return WordVectors(*read_vector_file(path, wanted), name="glove.840B")
    return WordVectors(*read_vector_file(source, wanted, encoding), name=Path(source).name)


def _bundled(wanted: set[str] | None) -> WordVectors:
    folder = files("kerasplaus.saved_models") / "vectors"
    words = (folder / "words.txt").read_text(encoding="utf-8").splitlines()
    with (folder / "table.npy").open("rb") as file:
        table = np.load(file, allow_pickle=False)
    rows = [row for row, word in enumerate(words) if wanted is None or word in wanted]
    return WordVectors([words[row] for row in rows], table[rows].astype(np.float32), "bundled")
