import random

import pytest

from kerasplaus.data.examples import Pair
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import read_pairs
from kerasplaus.reading.rows import read_rows

TEXT = "premise,hypothesis\nA café.,It’s open…\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_endings_give_the_same_pair(write, caplog, encoding, ending):
    assert read_pairs(write(TEXT.replace("\n", ending).encode(encoding))) == [Pair("A café.", "It’s open…")]
    assert ("Windows-1252" in caplog.text) == (encoding == "cp1252")


def test_windows_1252_is_recognised_late_in_a_file(write):
    text = "premise,hypothesis\n" + ("a" * 500 + ",b\n") * 300 + "café,b\n"
    assert read_pairs(write(text.encode("cp1252")))[-1].premise == "café"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.encode() + b"caf\xe9,b\n", "the file mixes"),
        (TEXT.encode("cp1252") + "café,b\n".encode(), "line 3: the file mixes"),
        (TEXT.encode("utf-16")[:-1], "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
    ],
)
def test_text_that_cannot_be_decoded_is_an_error(write, data, message):
    with pytest.raises(KerasplausError, match=message):
        read_pairs(write(data))


def test_a_line_over_the_limit_is_refused(write):
    with pytest.raises(KerasplausError, match="line 3: the row is over the limit of 1 MB"):
        read_pairs(write(TEXT + "a" * 2_000_000))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("size", range(200, 232, 4))
def test_the_start_of_a_stream_is_never_cut_inside_a_character(write, monkeypatch, encoding, size):
    monkeypatch.setattr("kerasplaus.reading.rows.START", size)
    rows = read_rows(write((TEXT + "Tea 🙂 at the café.,It’s open.\n" * 20).encode(encoding)), with_annotations=False)
    assert [row.example.premise for row in rows] == ["A café.", *["Tea 🙂 at the café."] * 20]


def test_a_late_byte_that_does_not_decode_is_named_by_its_line(write, monkeypatch):
    monkeypatch.setattr("kerasplaus.reading.rows.START", 64)
    with pytest.raises(KerasplausError, match="line 23: the file mixes"):
        list(read_rows(write((TEXT + "a,b\n" * 20).encode() + b"caf\xe9,b\n"), with_annotations=False))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_one_row_is_never_taken_for_another_encoding(write, encoding):
    words = ["café", "naïve", "It’s", "“so”", "…", "😍", "€5", "Привет", "好喝", "Ångström", "£", "½", "good", "ß", "—"]
    chance = random.Random(0)
    for _ in range(100):
        text = " ".join(chance.choices(words, k=chance.randint(1, 4)))
        assert read_pairs(write(f"text\n{text}\n".encode(encoding)))[0].text == text


def test_control_characters_do_not_make_a_small_file_binary(write):
    assert read_pairs(write("text\n\x1b[2Jcafé\0\0\0\n"))[0].text == "\x1b[2Jcafé"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Суп был холодный и совсем невкусный", "cp1251"),
        ("Zupa była zimna, nie wrócę tu więcej", "cp1250"),
        ("Η σούπα ήταν κρύα", "cp1253"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(write, text, encoding):
    path = write(("text\n" + f'"{text}"\n' * 3).encode(encoding))
    with pytest.raises(KerasplausError, match=r"line 2: this is not utf-8.* looks like --encoding"):
        read_pairs(path)
    assert read_pairs(path, encoding=encoding)[0].text == text


def test_a_named_encoding_does_not_spoil_a_file_that_is_utf_8(write):
    assert read_pairs(write("text\nСуп\n"), encoding="cp1251")[0].text == "Суп"


@pytest.mark.parametrize("encoding", ["cp9999", "hex", "", "utf-16", "ascii"])
def test_an_encoding_that_is_unknown_or_does_not_fit_is_refused(write, encoding):
    with pytest.raises(KerasplausError, match="--encoding"):
        read_pairs(write(TEXT.encode("cp1252")), encoding=encoding)


def test_one_russian_row_among_english_ones_is_not_read_as_western(tmp_path):
    path = tmp_path / "mixed.csv"
    path.write_bytes(
        ("text\n" + "The soup was hot and the bread was fresh.\n" * 40 + "Суп был горячий\n").encode("cp1251")
    )
    with pytest.raises(KerasplausError, match=r"line 42.*--encoding"):
        read_pairs(path)
    assert read_pairs(path, encoding="cp1251")[-1].text == "Суп был горячий"
