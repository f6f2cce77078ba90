import pytest

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.labels import LabelReader


def test_the_assumed_order_of_numbers_is_said_once(caplog):
    read = LabelReader("pairs.csv")
    assert [read(cell, 2) for cell in ("0", "1.0", "2", "-1")] == ["entailment", "neutral", "contradiction", None]
    (message,) = caplog.messages
    assert "0 entailment, 1 neutral, 2 contradiction" in message
    assert "--label-order" in message


def test_a_given_order_is_used_without_a_warning(caplog):
    assert LabelReader("pairs.csv", ["Contradiction", "e", "neutral"])("1", 2) == "entailment"
    assert caplog.messages == []


@pytest.mark.parametrize("order", [[], ["e", "n"], ["e", "e", "c"], ["yes", "maybe", "no"]])
def test_an_order_must_name_each_label_once(order):
    with pytest.raises(KerasplausError, match="--label-order"):
        LabelReader("pairs.csv", order)


@pytest.mark.parametrize("cell", ["maybe", "3", "0.5", "not_entailment", "True", "long\n" * 1000])
def test_an_unknown_label_gives_one_short_line(cell):
    with pytest.raises(KerasplausError, match=r'^pairs\.csv, line 14: unknown label ".{1,60}"\. Use entailment.*\Z'):
        LabelReader("pairs.csv")(cell, 14)
