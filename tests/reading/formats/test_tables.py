import json

import numpy as np
import pytest

import kerasplaus
from kerasplaus import KerasplausError, Pair, Text, read_pairs

COLUMNS = {"id": [7, 8], "Review": ["Good food", "Too slow"], "label": [1, 0], "text_spans": [[[0, 4]], None]}
EXPECTED = [Text("Good food", "good", 7, ((True, False),)), Text("Too slow", "bad", 8)]


class Dataset:
    """As much of a Hugging Face `Dataset` as is relied on."""

    column_names = tuple(COLUMNS)
    features = {"label": type("ClassLabel", (), {"names": ["bad", "good"]})}  # noqa: RUF012

    def __iter__(self):
        return (dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True))


def test_a_data_frame_and_dictionaries_are_read_as_a_file_is():
    frame = pytest.importorskip("pandas").DataFrame(COLUMNS)
    for table in (frame, frame.convert_dtypes(), list(Dataset())):
        assert read_pairs(table, columns={"text": "review"}, label_order=["bad", "good"]) == EXPECTED


def test_a_dataset_states_its_label_order():
    assert read_pairs(Dataset(), columns={"text": "review"}) == EXPECTED


def test_a_real_dataset_and_its_parquet_file_state_their_label_order(tmp_path):
    datasets = pytest.importorskip("datasets")
    dataset = datasets.Dataset.from_dict(COLUMNS).cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    dataset.to_parquet(tmp_path / "data.parquet")
    for source in (dataset, tmp_path / "data.parquet"):
        assert read_pairs(source, columns={"text": "review"}) == EXPECTED
    with pytest.raises(KerasplausError, match="several splits: train"):
        read_pairs(datasets.DatasetDict(train=dataset))


def test_parquet_metadata_gives_nli_its_order(tmp_path, caplog):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    names = {"info": {"features": {"label": {"names": ["entailment", "contradiction", "neutral"]}}}}
    table = pyarrow.table({"premise": ["a", "b"], "hypothesis": ["c", "d"], "label": [1, -1]})
    parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(names)}), tmp_path / "data.parquet")
    assert read_pairs(tmp_path / "data.parquet") == [Pair("a", "c", "contradiction")]
    assert "numbers" not in caplog.text


def test_every_function_takes_a_table(review_model):
    frame = pytest.importorskip("pandas").DataFrame(
        {"text": [" Great food", "Awful"], "label": ["positive", "negative"]}
    )
    np.testing.assert_array_equal(review_model.predict(frame), review_model.predict(frame["text"]))
    assert review_model.explain(frame)[0].text_offsets == [[1, 6], [7, 11]]
    assert kerasplaus.describe(frame)["distinct_texts"] == kerasplaus.score(frame, model=review_model)["pairs"] == 2
    with pytest.raises(KerasplausError, match="line 2: empty text"):
        review_model.predict(frame.assign(text=["a", None]))
