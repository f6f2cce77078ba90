import re

import numpy as np
import pytest

from kerasplaus.drawing.words import DARK_FROM, ansi_text, background, html_text, shades
from kerasplaus.errors import KerasplausError, printable


@pytest.mark.parametrize("letter", ["\x1b", "\x9b", "\x00", "\x7f", "\r", "\u202e", "\u2066", "\u2028", "\ud800"])
def test_control_characters_are_spelt_out(letter):
    assert re.fullmatch(r"a\\\w+b", printable(f"a{letter}b"))


@pytest.mark.parametrize("text", ["café 中文", "می\u200cروم", "👩\u200d🔬", "a\xa0b"])
def test_ordinary_writing_is_left_alone(text):
    assert printable(text) == text


def test_colour_adds_only_our_own_escapes():
    text = ansi_text("\x1b[2J dog", [(0, 4), (5, 8)], [0.1, 0.9], colour=True)
    assert re.sub(r"\x1b\[[\d;]+m", "", text) == r"\x1b[2J dog"
    assert len(set(re.findall(r"48;5;\d+", text))) == 2


def test_html_keeps_markup_as_text():
    text = html_text("<i>", [('<u> "', [(0, 3), (4, 5)], [0.25, 0.75])])
    assert "&lt;u&gt;" in text and "<u>" not in text and "<i>" not in text and 'title="0.750"' in text


@pytest.mark.parametrize(
    ("weights", "expected"), [([0, 0], [0, 0]), ([1, 1], [1, 1]), ([-1, 4], [-0.25, 1]), ([np.nan, 2], [0, 1])]
)
def test_shades_at_the_edges(weights, expected):
    np.testing.assert_array_equal(shades([["a", "b"]], [weights]), [expected])


@pytest.mark.parametrize(
    ("small", "signed", "expected"), [(-0.013, False, -0.013 / 0.84), (0.013, True, 0.013 / 0.84), (0.013, False, 1)]
)
def test_a_signed_map_has_one_scale_for_a_pair_and_attention_one_for_each_sentence(small, signed, expected):
    np.testing.assert_allclose(shades([["a"], ["b"]], [[small], [0.84]], signed=signed), [[expected], [1]])


def test_a_missing_weight_is_a_clear_error():
    with pytest.raises(KerasplausError, match="one weight a token"):
        shades([["a", "b"]], [[1.0]])


@pytest.mark.parametrize("sign", [1, -1])
def test_every_shade_is_darker_than_the_last_and_keeps_its_text_readable(sign):
    steps = np.linspace(0, 1, 101)
    colours = np.array([background(sign * step) for step in steps]) / 255
    luminance = ((colours + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    contrast = np.where(steps >= DARK_FROM, 1.05 / (luminance + 0.05), (luminance + 0.05) / 0.05)
    assert (np.diff(luminance) < 0).all()
    assert contrast.min() >= 4.5  # WCAG's level AA
