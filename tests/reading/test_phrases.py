import pytest

from kerasplaus import KerasplausError, read_pairs
from kerasplaus.reading.corpus import read_corpus

TEXT = "Cold soup, and the tea isn’t hot; old, cold SOUP!"


@pytest.mark.parametrize(
    ("phrases", "words"),
    [
        ("tea isn't hot; old;", ["tea is n't hot old"]),
        (["cold soup"], ["cold soup cold soup"]),
        (['"soup and"', "hot; old"], ["soup and hot old"]),
        ([["tea"], [], ["old"]], ["tea", "", "old"]),
        ([], [""]),
        ("N/A", []),
        (None, []),
    ],
)
def test_phrases_flag_their_words(save, marked, phrases, words):
    assert marked(read_pairs(save([{"text": TEXT, "text_phrases": phrases}]))[0]) == words


@pytest.mark.parametrize("phrases", ["warm soup", "sou", [[0, 4]]])
def test_a_phrase_that_is_not_in_its_text_costs_the_row_its_highlights(phrases):
    corpus = read_corpus([{"text": TEXT, "text_phrases": each} for each in ("tea", phrases)])
    assert (corpus.unaligned, corpus.examples[1].text_highlights) == (1, ())


@pytest.mark.parametrize("limit", [None, 1])
def test_phrases_are_not_taken_for_a_text_with_no_stars(write, marked, limit):
    path = write("text,why_1\nCold and soggy chips!,Cold and soggy chips\nBest cake in town.,best cake in town\n")
    with pytest.raises(KerasplausError, match=r'line 2: the column "why_1" has no stars.* text_phrases=why$'):
        read_pairs(path, columns={"text_marked": "why"}, limit=limit)
    assert marked(read_pairs(path, columns={"text_phrases": "why"})[1]) == ["best cake in town"]


def test_a_careless_copy_in_a_column_of_stars_marks_nothing(write, marked):
    path = write("text,text_marked\nCold chips!,cold chips\nBest cake,*Best* cake\n")
    assert list(map(marked, read_pairs(path))) == [[""], ["best"]]


def test_hatebrxplain_needs_only_its_columns(real_data, marked):
    columns = {"text": "comment", "label": "offensive_label", "text_phrases": "rationales_annotator"}
    corpus = read_corpus(real_data / "hatebr/HateBRXplain.csv.gz", columns=columns)
    assert marked(corpus.examples[2]) == ["doente pilantra"] * 2
    assert sum(bool(text.text_highlights) for text in corpus.examples) + corpus.unaligned == 3500
    assert corpus.unaligned < 0.03 * 3500
