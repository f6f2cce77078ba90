import matplotlib

from kerasplaus.drawing.style import font, lettering


def test_the_users_fonts_come_first():
    with matplotlib.rc_context({"font.family": "serif", "font.serif": ["Not installed", "STIXGeneral"]}):
        assert font(9).get_family()[:2] == ["STIXGeneral", "DejaVu Sans"]


def test_a_letter_that_no_font_has_is_a_box_with_one_warning(caplog):
    assert [lettering("a\U00017000"), lettering("\U00017001")] == ["a□", "□"]  # Tangut
    assert caplog.text.count("No font has") == 1
