import gzip
import hashlib

import pytest

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpora.esnli import SPLITS
from kerasplaus.reading.corpus import read_corpus


def test_bare_esnli_downloads_only_the_test_split(esnli_server):
    corpus = read_corpus("esnli")
    assert (corpus.name, corpus.examples[0].id, len(corpus.examples[0].premise_highlights)) == ("esnli:test", "x1", 3)
    assert esnli_server.requests == ["esnli_test.csv"]


def test_train_joins_its_two_files_and_survives_their_flaws(esnli_server):
    corpus = read_corpus("esnli:train")
    assert [pair.id for pair in corpus.examples] == ["t1", "t3", "t4"]
    assert (corpus.skipped, corpus.unaligned) == ({"empty hypothesis": 1}, 1)


def test_a_failed_download_says_how_to_pass_a_local_file(esnli_server):
    esnli_server.fault = "cut"
    with pytest.raises(KerasplausError, match=r"get esnli_train_1\.csv and esnli_train_2\.csv another way"):
        read_corpus("esnli:train")


def test_an_unknown_split_lists_the_known_ones():
    with pytest.raises(KerasplausError, match="esnli:train, esnli:dev or esnli:test"):
        read_corpus("esnli:valid")


@pytest.mark.parametrize("split", ["dev", "test"])
def test_the_recorded_hashes_are_those_of_the_real_files(real_data, split):
    data = gzip.decompress((real_data / "esnli" / f"esnli_{split}.csv.gz").read_bytes())
    assert (len(data), hashlib.sha256(data).hexdigest()) == (SPLITS[split][0].max_bytes, SPLITS[split][0].sha256)
