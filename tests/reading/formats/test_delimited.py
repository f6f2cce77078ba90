import csv
import io

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import read_pairs
from kerasplaus.reading.rows import read_rows

SENTENCES = st.text("ab é,;|\t\n\"'\\", min_size=1, max_size=8).map(str.strip).filter(bool)


def sentences(path):
    return [(row.example.premise, row.example.hypothesis) for row in read_rows(path)]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(SENTENCES, SENTENCES), max_size=4),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_what_a_csv_writer_wrote_is_read_back(write, rows, delimiter, quoting, ending):
    # Between tabs, a cell with a tab and a line break looks just like two rows with stray quotes.
    assume(delimiter != "\t" or not any("\t" in cell and "\n" in cell for row in rows for cell in row))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([("premise", "hypothesis"), *rows])
    assert sentences(write(text.getvalue())) == rows


def test_titles_blank_rows_and_repeated_headers_are_not_data(write):
    path = write('[draft] My "pairs, 2024\n;;\npremise;hypothesis\n"a\nb";c\n;\n \npremise;hypothesis\nd;e;;\n')
    assert [(row.line, row.example.premise) for row in read_rows(path)] == [(4, "a\nb"), (9, "d")]


@pytest.mark.parametrize("header", ["sentence1\tsentence2", "premise\thypothesis"])
def test_unbalanced_quotes_in_a_tabbed_file_swallow_nothing(write, header):
    rows = [("a", '"Open'), ("b", 'shut"'), ('"Hi," he said.', "c"), ('"Open', 'shut"'), ("d", '"Last')]
    assert sentences(write("\n".join([header, *map("\t".join, rows)]))) == rows


def test_a_published_corpus_keeps_the_quotes_round_a_sentence(write):
    assert sentences(write('sentence1\tsentence2\n"Stop."\tb\n')) == [('"Stop."', "b")]


def test_an_unclosed_quote_in_a_csv_names_the_row_where_it_opens(write):
    with pytest.raises(KerasplausError, match="line 3: a quoted cell does not close"):
        read_pairs(write('premise,hypothesis\na,b\n"c,d\ne,f\n'))


def test_a_row_of_many_lines_is_held_to_the_limit(write):
    with pytest.raises(KerasplausError, match="line 2: the row is over the limit of 1 MB"):
        read_pairs(write('premise,hypothesis\na,"' + ("b" * 999 + "\n") * 1100))
