import pytest

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.esnli_builder import EsnliHighlights


def test_the_dataset_keeps_every_annotator_and_the_order_of_the_files(esnli_server):
    builder = EsnliHighlights()
    builder.download_and_prepare()

    (example,) = builder.as_dataset(split="dev").as_numpy_iterator()
    assert example["premise_tokens"].tolist() == [b"a", b"dog", b"runs", b"."]
    assert example["premise_highlights"].tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    assert example["hypothesis_highlights"].tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 0]]

    train = builder.as_dataset(split="train").as_numpy_iterator()
    assert [(e["id"], e["label"], e["premise_highlights"].shape) for e in train] == [
        (b"t1", 1, (1, 4)),
        (b"t3", 2, (0, 4)),
        (b"t4", 2, (1, 4)),
    ]


def test_a_corrupt_download_does_not_spoil_the_next_attempt(esnli_server):
    esnli_server.fault = "corrupt"
    with pytest.raises(KerasplausError, match="corrupt"):
        EsnliHighlights(config="test").download_and_prepare()
    esnli_server.fault = None
    for _ in range(2):
        builder = EsnliHighlights(config="test")
        builder.download_and_prepare()
        assert builder.info.splits["test"].num_examples == 1
    assert esnli_server.requests == ["esnli_test.csv"] * 4  # three tries, and the one that works
