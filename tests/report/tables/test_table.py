import csv
import io

import pytest

from kerasplaus.report.tables.latex import as_latex
from kerasplaus.report.tables.table import DECIMAL, DIFFERENCE, P_VALUE, WIDTH, Column, Reported, Table


def one_row(name, cell, spec=DECIMAL):
    return Table("t", "Title", "Caption", [Column("map"), Column("value", spec)], [[name, cell]])


def fields(table):
    return list(csv.reader(io.StringIO(table.as_csv())))[1]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_csv_disarms_a_formula_but_not_a_negative_number(name):
    assert fields(one_row(name, -0.123456)) == ["'" + name, "-0.123456"]


def test_an_undefined_figure_is_never_shown_as_a_number():
    table = one_row("a", Reported(None))
    assert not table.has_numbers()
    assert fields(table) == ["a", ""]
    assert "–" in table.as_text() and table.shown()[0][1] == ("–", "") and r"a & -- \\" in as_latex(table)


def test_a_clear_difference_has_no_end_that_is_printed_as_zero():
    assert "-0.0100 [-0.0200, -0.0004]" in one_row("a", Reported(-0.01, [-0.02, -0.0004]), DIFFERENCE).as_text()
    assert "-0.010 [-0.020, +0.000]" in one_row("a", Reported(-0.01, [-0.02, 0.0004]), DIFFERENCE).as_text()


def test_a_p_value_that_underflowed_is_not_called_zero():
    assert "<1e-300" in one_row("a", 0.0, P_VALUE).as_text()


def test_a_wide_table_folds_and_loses_no_figure():
    columns = [Column("map"), *(Column(f"figure {n}", DECIMAL) for n in range(9))]
    row = ["中" * 200, *(Reported(n / 10, [-1, 1]) for n in range(9))]
    text = Table("t", "Title", "", columns, [row]).as_text()
    assert max(len(line) + line.count("中") for line in text.splitlines()) <= WIDTH
    assert all(f"0.{n}00 [-1.000, 1.000]" in text for n in range(9))
