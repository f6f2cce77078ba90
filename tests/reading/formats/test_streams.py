import gzip
import io
import lzma
import zipfile
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kerasplaus.data.examples import Pair
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import read_corpus, read_pairs
from kerasplaus.reading.formats.streams import FREE_EXPANSION
from kerasplaus.reading.rows import read_rows

TEXT = b"premise,hypothesis\na,b\n"


def zipped(data, names=("pairs.csv", "__MACOSX/._pairs.csv")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
def test_packing_is_recognised_in_a_file_and_in_a_pipe(write, monkeypatch, pack):
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=Pipe(pack(TEXT))))
    assert read_pairs(write(pack(TEXT))) == read_pairs("-") == [Pair("a", "b")]


@pytest.mark.parametrize("filler", [b"\n", b" ", b"a,b\n"])
@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(data, ["pairs.csv"])], ids=["gzip", "zip"])
def test_a_bomb_is_refused_before_its_first_row(write, pack, filler):
    path = write(pack(TEXT + filler * (FREE_EXPANSION // len(filler) + 100_000)))
    with pytest.raises(KerasplausError, match="unpacks to over 100 times its size"):
        next(read_rows(path))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(TEXT, mtime=0)[:-5], "cut short"),
        (zipped(TEXT)[:-30], "cut short"),
        (zipped(TEXT, ["train.csv", "dev.csv"]), '2 files \\("train.csv", "dev.csv"\\)'),
        (lzma.compress(TEXT), "xz"),
        (b"\xd0\xcf\x11\xe0", r"old \.xls"),
    ],
    ids=["cut gzip", "cut zip", "two members", "xz", "xls"],
)
def test_an_unreadable_archive_says_why(write, data, message):
    with pytest.raises(KerasplausError, match=message):
        read_pairs(write(data))


def test_a_wrong_path_says_why(tmp_path):
    with pytest.raises(KerasplausError, match=r"absent\.csv: no such file"):
        read_pairs(tmp_path / "absent.csv")
    with pytest.raises(KerasplausError, match="is a folder"):
        read_pairs(tmp_path)


SEEDS = [TEXT, TEXT.replace(b",", b"\t"), b'[{"premise": "a", "hypothesis": "b"}]', gzip.compress(TEXT, mtime=0)]


@settings(
    derandomize=True, deadline=None, max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(seed=st.sampled_from(SEEDS), at=st.integers(0, 45), cut=st.integers(0, 3), noise=st.binary(max_size=4))
def test_a_damaged_file_gives_pairs_or_one_line(write, seed, at, cut, noise):
    try:
        assert read_corpus(write(seed[:at] + noise + seed[at + cut :])).examples
    except KerasplausError as error:
        assert str(error).isprintable()
