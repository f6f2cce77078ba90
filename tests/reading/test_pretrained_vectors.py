import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from kerasplaus.data.tokens import normalise
from kerasplaus.errors import KerasplausError
from kerasplaus.reading import pretrained_vectors as vectors_module
from kerasplaus.reading.pretrained_vectors import load_vectors


def test_the_bundled_table_is_whole():
    vectors = load_vectors()
    assert (vectors.name, vectors.table.shape, vectors.table.dtype) == ("bundled", (27_437, 300), np.float32)
    assert len(vectors.index) == len(vectors.words)
    assert all(word == normalise(word) for word in vectors.words)
    assert np.isfinite(vectors.table).all()


def test_the_bundled_table_is_its_source_as_float16(real_data):
    words = ["a", "soccer", "n't", "'", "outside"]
    source = load_vectors(real_data / "vectors" / "english.300d.txt.gz", words=words)
    assert source.name == "english.300d.txt.gz"
    np.testing.assert_array_equal(load_vectors(words=words).lookup(words), source.lookup(words).astype(np.float16))


def test_lookup_works_when_no_word_is_known():
    vectors = load_vectors(words=["zzzz"])
    assert "zzzz" not in vectors
    np.testing.assert_array_equal(vectors.lookup(["zzzz"]), np.zeros((1, 300)))
    assert vectors.lookup([]).shape == (0, 300)


def test_glove_is_checked_and_cached(server, monkeypatch):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("glove.840B.300d.txt", "Dog 1 2\n" + "cat 3 4\n" * 100)
    remote = replace(server.publish(vectors_module.GLOVE.name, buffer.getvalue()), sha256=None)
    monkeypatch.setattr(vectors_module, "GLOVE", remote)

    server.fault = "corrupt"
    with pytest.raises(KerasplausError, match=r"corrupt.*--vectors glove\.840B\.300d\.zip"):
        load_vectors("glove.840B")
    server.fault = None
    for _ in range(2):
        vectors = load_vectors("glove.840B", words={"dog"})
        assert (vectors.name, vectors.words, vectors.table.tolist()) == ("glove.840B", ["dog"], [[1, 2]])
    assert len(server.requests) == 4  # three tries, and the one that works
