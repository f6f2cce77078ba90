import json
import sys

import pytest

from kerasplaus.data.examples import Pair
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import read_pairs

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")


@pytest.fixture
def export(tmp_path):
    def export(columns, **options):
        parquet.write_table(pyarrow.table(columns), tmp_path / "pairs.parquet", **options)
        return tmp_path / "pairs.parquet"

    return export


def test_a_hugging_face_export_is_read(export):
    columns = {"label": [0, -1, 2], "premise": ["a", "a", "é"], "hypothesis": ["b", "c", "d"], "idx": [0, 1, 2]}
    path = export({**columns, "label_votes": [[0], [1], [2]]}, row_group_size=2)
    assert read_pairs(path, label_order=["entailment", "neutral", "contradiction"]) == [
        Pair("a", "b", "entailment", 0),
        Pair("é", "d", "contradiction", 2),
    ]


def test_delta_encoded_text_is_read(export):
    path = export({"premise": ["a"], "hypothesis": ["b"]}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert read_pairs(path) == [Pair("a", "b")]


def test_a_list_that_repeats_one_long_token_is_refused_before_it_is_unpacked(export):
    tokens = pyarrow.DictionaryArray.from_arrays([0] * 1000, ["a" * 100_000])
    path = export({"text": pyarrow.ListArray.from_arrays([0, 1000], tokens)}, store_schema=False)
    with pytest.raises(KerasplausError, match="100 times its size"):
        read_pairs(path)


def test_a_cut_file_is_an_error(export, write):
    data = export({"premise": ["a"], "hypothesis": ["b"]}).read_bytes()
    with pytest.raises(KerasplausError, match="cut short"):
        read_pairs(write(data[:-20]))


@pytest.mark.parametrize(("size", "message"), [(2_000_000, "limit of 1 MB"), (40_000_000, "100 times its size")])
def test_a_huge_cell_is_refused(export, size, message):
    with pytest.raises(KerasplausError, match=message):
        read_pairs(export({"premise": ["a" * size], "hypothesis": ["b"]}, compression="zstd"))


def test_millions_of_equal_rows_in_a_tiny_file_are_refused(export):
    column = pyarrow.repeat("a", 2_000_000)
    with pytest.raises(KerasplausError, match="100 times its size"):
        read_pairs(export({"premise": column, "hypothesis": column}))


def test_without_pyarrow_the_error_names_the_extra(export, monkeypatch):
    path = export({"premise": ["a"], "hypothesis": ["b"]})
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(KerasplausError, match=r"\.\[parquet\]"):
        read_pairs(path)


@pytest.mark.parametrize("stored", [[0, 1, 2, 3, 4], [1, 2, 4]])
def test_class_labels_with_digits_for_names_are_read_by_their_numbers(tmp_path, stored):
    features = {"info": {"features": {"label": {"names": list("12345")}}}}
    table = pyarrow.table({"text": ["a"] * len(stored), "label": stored})
    parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(features)}), tmp_path / "stars")
    assert [text.label for text in read_pairs(tmp_path / "stars")] == [str(number + 1) for number in stored]
